/* The continuous controls that maximize the Hamiltonian, as in hamiltonian.go and player.go of control/scheme. */

typedef struct { double u[CONTROL_COUNT], margin, score; } Trial;

/* The search of one player. It sets the controls with the indices from up to to. */
typedef struct {
  const double *x;
  const Derivatives *derivatives;
  int isOpponent, from, to, stallCount;
  double lookahead, rates[DIM + 1], steps[CONTROL_COUNT];
  Trial best, anchor; /* the anchor is the sample that is farthest from being inadmissible */
} Search;

static Search makeSearch(const double *x, const Derivatives *derivatives, int isOpponent, double lookahead) {
  Search s = {x, derivatives, isOpponent, isOpponent ? OWN_CONTROL_COUNT : 0, isOpponent ? CONTROL_COUNT : OWN_CONTROL_COUNT, 0, 0, {0}, {0}, {{0}, 0, 0}, {{0}, 0, 0}};
  s.lookahead = maxOf(minOf(lookahead, getRemainingTime(x)), 1e-9 * MIN_CROSSING_TIME);
  return s;
}

static inline const double *getSample(int isOpponent, int index) { return actions + CONTROL_COUNT * index * (isOpponent ? 1 : SAMPLED_RESPONSE_COUNT); }

static void maximizeHamiltonian(Search *s);

/* Replaces the disturbances in u by those that minimize the Hamiltonian, and returns that minimum. */
static double tuneResponse(const double *x, const Derivatives *derivatives, double *u) {
  Search opponent = makeSearch(x, derivatives, 1, 0);
  copyNumbers(opponent.best.u, u, CONTROL_COUNT);
  maximizeHamiltonian(&opponent);
  copyNumbers(u, opponent.best.u, CONTROL_COUNT);
  return -opponent.best.score;
}

static inline void evaluateRates(Search *s, const double *u) {
  evaluateDynamics(0, s->x, u, s->rates);
  cancelOutwardRates(s->x, s->rates, s->rates);
}

/* Lowers a margin to those that the present rates leave at the constraining edges. */
static double limitToEdges(const Search *s, double margin) {
  for (int edge = 0; edge < 2 * DIM; edge++) {
    int i = edge / 2;
    if (edges[edge] != EDGE_CONSTRAIN || !isControlledState[i]) continue;
    double edgeMargin = (1 - edge % 2 * 2) * ((s->x[i] - (edge % 2 ? stateHi[i] : stateLo[i])) / s->lookahead + s->rates[i]);
    if (edgeMargin < margin) margin = edgeMargin;
  }
  return margin;
}

/* Sets the margin of a trial, and its rates unless those depend on a response. */
static void evaluateTrial(Search *s, Trial *t) {
  if (!HAS_OPPONENT || s->isOpponent) {
    evaluateRates(s, t->u);
    t->margin = HAS_CONSTRAINTS ? computeAdmissibility(s->x, t->u) : 0;
    if (HAS_CONSTRAINTS && !s->isOpponent) t->margin = limitToEdges(s, t->margin);
    return;
  }
  double margin = HAS_CONSTRAINTS ? (double)-INFINITY : 0, edgeMargin = 1e300;
  for (int response = 0; response < SAMPLED_RESPONSE_COUNT && HAS_CONSTRAINTS; response++) {
    for (int i = OWN_CONTROL_COUNT; i < CONTROL_COUNT; i++) t->u[i] = getSample(1, response)[i];
    evaluateRates(s, t->u);
    margin = maxOf(margin, computeAdmissibility(s->x, t->u)), edgeMargin = limitToEdges(s, edgeMargin);
  }
  t->margin = minOf(margin, edgeMargin);
}

static double computeHamiltonian(const Search *s, const double *u) {
  double sum = SIGN * s->rates[DIM];
  Diffusion sigma;
  for (int i = 0; i < DIM; i++) sum += s->derivatives->gradient[i] * s->rates[i];
  if (!HAS_CONTROLLED_NOISE) return sum;
  evaluateNoise(0, s->x, u, sigma.entries);
  for (int i = 0; i < DIM; i++) {
    for (int j = 0; j <= i; j++) sum += (i == j ? 0.5 : 1) * s->derivatives->hessian[i][j] * computeCovariance(&sigma, i, j);
  }
  return sum;
}

/* Scores an evaluated trial. Inadmissible ones rank last, in the order of their margins. */
static void scoreTrial(const Search *s, Trial *t) {
  int isNested = HAS_OPPONENT && !s->isOpponent;
  t->score = isNested ? tuneResponse(s->x, s->derivatives, t->u) : (s->isOpponent ? -1 : 1) * computeHamiltonian(s, t->u);
  if (t->margin < 0) t->score = -1e100 * (1 - t->margin);
  else if (isnan(t->score) || (isNested && t->score == INFINITY)) t->score = -INFINITY;
}

/* Evaluates the controls that lie a fraction of the way from the anchor to the target. */
static void evaluateAtFraction(Search *s, Trial *t, const Trial *target, double fraction) {
  for (int i = s->from; i < s->to; i++) {
    if (isContinuousControl[i] && fraction < 1) t->u[i] = projectControl(i, s->anchor.u[i] + fraction * subtractControls(i, s->anchor.u[i], target->u[i]));
  }
  evaluateTrial(s, t);
}

/* Evaluates a trial, and moves it towards the anchor until it is just admissible. Reports whether it was inadmissible. */
static int projectTrial(Search *s, Trial *t) {
  evaluateTrial(s, t);
  if (!HAS_CONSTRAINTS || !(t->margin < 0 && s->anchor.margin >= 0)) return t->margin < 0;
  Trial target = *t;
  Bracket in = {0, 1, s->anchor.margin, t->margin};
  for (int step = 0; step < 4; step++) {
    double fraction = in.a + (in.b - in.a) * (1 - 1e-12) * in.fa / (in.fa - in.fb);
    evaluateAtFraction(s, t, &target, fraction);
    if (t->margin >= 0) in.a = fraction, in.fa = t->margin;
    else in.b = fraction, in.fb = t->margin, in.fa /= 2;
  }
  evaluateAtFraction(s, t, &target, in.a);
  return 1;
}

/* Scores start with control i moved by an offset, and keeps that if it is the best so far. */
static Trial tryOffset(Search *s, Trial start, int i, double offset) {
  start.u[i] = projectControl(i, start.u[i] + offset);
  if (projectTrial(s, &start) && s->steps[i] > 1e-5 * (effectiveHi[i] - effectiveLo[i])) s->stallCount = 0;
  scoreTrial(s, &start);
  if (start.score > s->best.score) s->best = start;
  return start;
}

/* Tries two values of control i beside the best, and then the vertex of the parabola through the three. */
static void improveControl(Search *s, int i) {
  Trial start = s->best;
  double v = start.u[i], step = s->steps[i], a = -step, b = step, width = effectiveHi[i] - effectiveLo[i];
  if (!isPeriodicControl[i]) {
    a = maxOf(a, controlLo[i] - v), b = minOf(b, controlHi[i] - v);
    if (a > -step / 4096) a = b / 4096;
    else if (b < step / 4096) b = a / 4096;
  }
  double slopeA = (tryOffset(s, start, i, a).score - start.score) / a;
  double slopeB = (tryOffset(s, start, i, b).score - start.score) / b;
  double curvature = (slopeB - slopeA) / (b - a), offset = (a - slopeA / curvature) / 2;
  if (!(curvature < 0 && fabs(offset) < controlHi[i] - controlLo[i])) offset = subtractControls(i, v, s->best.u[i]);
  Trial last = tryOffset(s, start, i, offset);
  double move = fabs(subtractControls(i, v, s->best.u[i])), tolerance = 1e-5 * minOf(width, 10 * fabs(v) + 1e-5 * width);
  s->steps[i] = maxOf(maxOf(step / 4, minOf(step, move)), tolerance);
  s->stallCount = maxOf(fabs(subtractControls(i, v, last.u[i])), move) > tolerance ? 0 : s->stallCount + 1;
}

/* The first steps are a fraction of the effective ranges. */
static void searchLocally(Search *s, double fraction) {
  int maxStalls = 0;
  s->stallCount = 0;
  for (int i = s->from; i < s->to; i++) maxStalls += 2 * isContinuousControl[i], s->steps[i] = fraction * (effectiveHi[i] - effectiveLo[i]);
  for (int pass = 0; pass < MAX_PASSES && s->stallCount < maxStalls; pass++) {
    for (int i = s->from; i < s->to; i++) {
      if (isContinuousControl[i] && s->stallCount < maxStalls) improveControl(s, i);
    }
  }
}

#if HAS_GLOBAL_SEARCH
/* Moves the best controls to another local maximum if that is higher. */
static void searchGlobally(Search *s);
#endif

static void maximizeHamiltonian(Search *s) {
  Trial t = s->best;
  for (int index = 0; index < (s->isOpponent ? SAMPLED_RESPONSE_COUNT : SAMPLE_COUNT); index++) {
    for (int i = s->from; i < CONTROL_COUNT; i++) t.u[i] = getSample(s->isOpponent, index)[i];
    evaluateTrial(s, &t);
    scoreTrial(s, &t);
    if (index == 0 || t.score > s->best.score) s->best = t;
    if (index == 0 || t.margin > s->anchor.margin) s->anchor = t;
  }
  searchLocally(s, 1.0 / 4);
#if HAS_GLOBAL_SEARCH
  searchGlobally(s);
#endif
}

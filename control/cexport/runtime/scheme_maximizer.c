/* The global maximum of the Hamiltonian by interval branch and bound, as in sim/formula/maximize.go and sim/problem/controlsearch.go.
 * Its inputs are the states, the controls, the inverse of the lookahead, and the weights of the rates, the reward and the covariances. */

#define SEARCH_INPUT_COUNT (2 * DIM + CONTROL_COUNT + 2 + DIM * (DIM + 1) / 2)
#define MAX_BOX_COUNT (MAX_BOXES_PER_VARIABLE * VARIABLE_COUNT)

enum { MARGIN_ROOT, OBJECTIVE_ROOT, GRADIENT_ROOT, ROOT_COUNT = GRADIENT_ROOT + VARIABLE_COUNT };

typedef struct { double lo[VARIABLE_COUNT], hi[VARIABLE_COUNT], bound; } SearchBox;

typedef struct {
  double inputs[SEARCH_INPUT_COUNT], best[VARIABLE_COUNT], bestValue;
  double values[ROOT_COUNT];   /* at the latest point */
  Interval bounds[ROOT_COUNT]; /* over the latest box */
  SearchBox domain, queue[MAX_BOX_COUNT + 1]; /* by increasing bound */
  int queueLength;
} Maximizer;

static int mayImprove(const Maximizer *m, double bound) { return bound > m->bestValue && bound - m->bestValue >= 1e-13 * fabs(m->bestValue); }

static void tryPoint(Maximizer *m, const double *point, int needsGradient) {
  for (int i = 0; i < VARIABLE_COUNT; i++) m->inputs[variables[i]] = point[i];
  evaluateSearchRoots(needsGradient, m->inputs, m->inputs, m->values);
  if (m->values[OBJECTIVE_ROOT] > m->bestValue && m->values[MARGIN_ROOT] >= 0) copyNumbers(m->best, point, VARIABLE_COUNT), m->bestValue = m->values[OBJECTIVE_ROOT];
}

/* Encloses the roots over a box, or with isHessian the Hessian's lower triangle. */
static void encloseOverBox(Maximizer *m, const SearchBox *box, int isHessian, Interval *bounds) {
  double hi[SEARCH_INPUT_COUNT];
  copyNumbers(hi, m->inputs, SEARCH_INPUT_COUNT);
  for (int i = 0; i < VARIABLE_COUNT; i++) m->inputs[variables[i]] = box->lo[i], hi[variables[i]] = box->hi[i];
  encloseSearchRoots(isHessian, m->inputs, hi, bounds);
}

static int isContinuousOver(Interval bounds) { return !bounds.mayJump && !bounds.mayBeNaN; }

static double getFraction(const Maximizer *m, const SearchBox *box, int i) { return (box->hi[i] - box->lo[i]) / (m->domain.hi[i] - m->domain.lo[i]); }

static int shrinkToFaces(const Maximizer *m, SearchBox *box) {
  int isChanged = 0;
  for (int i = 0; i < VARIABLE_COUNT; i++) {
    Interval slope = m->bounds[GRADIENT_ROOT + i];
    if (box->lo[i] == box->hi[i] || slope.mayBeNaN) continue;
    if (slope.lo >= 0) box->lo[i] = box->hi[i], isChanged = 1;
    else if (slope.hi <= 0) box->hi[i] = box->lo[i], isChanged = 1;
  }
  return isChanged;
}

static int isResolvedBoundary(const Maximizer *m, const SearchBox *box) {
  double change = 0, uncertainty = 0;
  for (int i = 0; i < VARIABLE_COUNT; i++) {
    if (getFraction(m, box, i) > pow(1.0 / 256, 1.0 / VARIABLE_COUNT)) return 0;
    change += fabs(m->values[GRADIENT_ROOT + i]) * (box->hi[i] - box->lo[i]);
    uncertainty += (m->bounds[GRADIENT_ROOT + i].hi - m->bounds[GRADIENT_ROOT + i].lo) * (box->hi[i] - box->lo[i]);
  }
  return HAS_CONVEX_DOMAIN && uncertainty <= change;
}

static double computeIncrease(double offset, double slope, double curvature) { return offset * (slope + curvature * offset / 2); }

/* Lowers a box's bound by Taylor's theorem about the center, which was evaluated last, and reports whether that is the maximum. */
static int applyTaylorBound(Maximizer *m, SearchBox *box, const double *center) {
  Interval hessian[VARIABLE_COUNT * VARIABLE_COUNT + ROOT_COUNT], *entry = hessian;
  double curvatures[VARIABLE_COUNT] = {0}, point[VARIABLE_COUNT], bound = m->values[OBJECTIVE_ROOT];
  int isCenterOptimal = 1;
  encloseOverBox(m, box, 1, hessian);
  for (int i = 0; i < VARIABLE_COUNT; i++) {
    for (int j = 0; j <= i; j++, entry++) {
      double ratio = (box->hi[j] - box->lo[j]) / (box->hi[i] - box->lo[i]), magnitude = maxOf(entry->hi, -entry->lo);
      if (i == j) curvatures[i] += entry->hi;
      else if (ratio > 0 && ratio < INFINITY) curvatures[i] += magnitude * ratio, curvatures[j] += magnitude / ratio;
    }
  }
  for (int i = 0; i < VARIABLE_COUNT; i++) {
    double slope = m->values[GRADIENT_ROOT + i], curvature = curvatures[i], lo = box->lo[i], hi = box->hi[i];
    point[i] = center[i], isCenterOptimal = isCenterOptimal && curvature <= 0;
    if (lo == hi) continue;
    if (curvature < 0) point[i] = clampTo(center[i] - slope / curvature, lo, hi);
    else point[i] = computeIncrease(hi - center[i], slope, curvature) > computeIncrease(lo - center[i], slope, curvature) ? hi : lo;
    bound += computeIncrease(point[i] - center[i], slope, curvature);
    isCenterOptimal = isCenterOptimal && fabs(point[i] - center[i]) <= 1e-4 * (hi - lo);
  }
  if (!isfinite(bound)) return 0;
  box->bound = minOf(box->bound, bound);
  if (mayImprove(m, box->bound)) tryPoint(m, point, 0);
  return isCenterOptimal;
}

/* Returns the axis along which a box's bound is least certain, or -1 if no side exceeds minFraction of the domain's. */
static int chooseAxis(const Maximizer *m, const SearchBox *box, double minFraction) {
  double largestKey = 0, largestFraction = 0;
  int axis = -1;
  for (int i = 0; i < VARIABLE_COUNT; i++) {
    double fraction = getFraction(m, box, i), key = (m->bounds[GRADIENT_ROOT + i].hi - m->bounds[GRADIENT_ROOT + i].lo) * (box->hi[i] - box->lo[i]);
    if (m->bounds[MARGIN_ROOT].lo < 0) key = isMarginVariable[i] ? fraction : fraction * fraction;
    if (!isContinuousOver(m->bounds[OBJECTIVE_ROOT])) key = 0;
    if (isnan(key)) key = -INFINITY;
    if (fraction > minFraction && (axis < 0 || key > largestKey || (key == largestKey && fraction > largestFraction))) axis = i, largestKey = key, largestFraction = fraction;
  }
  return axis;
}

static void queueHalves(Maximizer *m, const SearchBox *box, int axis) {
  int index = m->queueLength;
  for (; index > 0 && m->queue[index - 1].bound > box->bound; index--) m->queue[index + 1] = m->queue[index - 1];
  m->queue[index] = m->queue[index + 1] = *box;
  m->queue[index].hi[axis] = m->queue[index + 1].lo[axis] = box->lo[axis] + (box->hi[axis] - box->lo[axis]) * 0.4871;
  m->queueLength += 2;
}

/* Tries a box's most promising points, and queues its halves unless it can hold no better one. */
static void searchBox(Maximizer *m, SearchBox box) {
  const Interval *margin = &m->bounds[MARGIN_ROOT];
  do {
    encloseOverBox(m, &box, 0, m->bounds);
    box.bound = minOf(box.bound, m->bounds[OBJECTIVE_ROOT].hi);
    if (margin->hi < 0 || !mayImprove(m, box.bound)) return;
  } while (isContinuousOver(m->bounds[OBJECTIVE_ROOT]) && margin->lo >= 0 && shrinkToFaces(m, &box));
  int isSmooth = 1, holdsBest = m->bestValue > -INFINITY;
  double center[VARIABLE_COUNT];
  for (int root = OBJECTIVE_ROOT; root < ROOT_COUNT; root++) isSmooth = isSmooth && isContinuousOver(m->bounds[root]);
  for (int i = 0; i < VARIABLE_COUNT; i++) holdsBest = holdsBest && box.lo[i] <= m->best[i] && m->best[i] <= box.hi[i];
  for (int i = 0; i < VARIABLE_COUNT; i++) center[i] = holdsBest ? m->best[i] : box.lo[i] + (box.hi[i] - box.lo[i]) / 2;
  tryPoint(m, center, 1);
  if (isSmooth && ((margin->lo < 0 && isResolvedBoundary(m, &box)) || applyTaylorBound(m, &box, center))) return;
  int axis = chooseAxis(m, &box, holdsBest ? SEARCH_RESOLUTION : 1e-14);
  if (axis >= 0 && mayImprove(m, box.bound)) queueHalves(m, &box, axis);
}

/* Searches for a value above m->bestValue, with the discrete controls of combination and from the continuous ones of u. If it finds one, it writes its controls to u. */
static void maximizeOverRanges(Maximizer *m, const double *combination, double *u) {
  double threshold = m->bestValue;
  copyNumbers(m->inputs + DIM, combination, CONTROL_COUNT);
  for (int i = 0; i < VARIABLE_COUNT; i++) m->best[i] = u[variables[i] - DIM];
  tryPoint(m, m->best, 0);
  m->queue[0] = m->domain, m->queueLength = 1;
  for (int count = 0; m->queueLength > 0 && count < MAX_BOX_COUNT && mayImprove(m, m->queue[m->queueLength - 1].bound); count++) {
    searchBox(m, m->queue[--m->queueLength]);
  }
  for (int i = 0; i < VARIABLE_COUNT; i++) m->inputs[variables[i]] = m->best[i];
  if (m->bestValue > threshold) copyNumbers(u, m->inputs + DIM, CONTROL_COUNT);
}

static void searchGlobally(Search *s) {
  Maximizer m;
  Trial t = s->best;
  double *weight = m.inputs + DIM + CONTROL_COUNT;
  int isChanged = 0;
  copyNumbers(m.inputs, s->x, DIM);
  *weight++ = minOf(1 / s->lookahead, 1e100);
  for (int i = 0; i < DIM; i++) *weight++ = s->derivatives->gradient[i];
  *weight++ = 1;
  for (int i = 0; i < DIM; i++) {
    for (int j = 0; j <= i; j++) *weight++ = (i == j ? 0.5 : 1) * s->derivatives->hessian[i][j];
  }
  for (int i = 0; i < VARIABLE_COUNT; i++) m.domain.lo[i] = controlLo[variables[i] - DIM], m.domain.hi[i] = controlHi[variables[i] - DIM];
  m.domain.bound = INFINITY, m.bestValue = -INFINITY;
  maximizeOverRanges(&m, s->best.u, t.u);
  for (int index = 0; index < COMBINATION_COUNT && COMBINATION_COUNT > 1; index++) maximizeOverRanges(&m, combinations + index * CONTROL_COUNT, t.u);
  for (int i = 0; i < CONTROL_COUNT; i++) isChanged |= t.u[i] != s->best.u[i];
  if (!isChanged) return;
  evaluateTrial(s, &t);
  scoreTrial(s, &t);
  if (t.score > s->best.score) s->best = t, searchLocally(s, 1.0 / 256);
}

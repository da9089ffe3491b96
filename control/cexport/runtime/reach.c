/* The value, the policy and the safety filter of reachability, as in package reach and control/filter.go, at the start of the horizon. */

#define LAST_SNAPSHOT (SNAPSHOT_COUNT - 1)

static double interpolateSnapshot(const Stencil *s, int snapshot) {
  const float *array = values + (size_t)snapshot * VERTEX_COUNT;
  float linear = 0;
  for (int j = 0; j < STENCIL_SIZE; j++) linear += s->weights[j] * array[s->vertices[j]];
  Curvature c = measureCurvature(s, slopes + (size_t)snapshot * VERTEX_COUNT * 2 * MESH_DIM, 1);
  float value = linear + (float)minOf(maxOf(c.correction, 0), c.correction + c.uncertainty), least = linear, greatest = linear;
  for (int j = 0; j < STENCIL_SIZE; j++) {
    float w = array[s->vertices[j]];
    least = w < least ? w : least, greatest = w > greatest ? w : greatest;
  }
  return value >= least ? minOf(value, greatest) : least;
}

/* Returns, as rewards, the least that a run through x secures and the most that it can keep. */
static Interval evaluateBounds(const double *x) {
  Interval bounds = makeInterval(-INFINITY, INFINITY, 0);
  if (HAS_AVOID) evaluateSignedSet(0, x, x, &bounds.hi);
  if (HAS_TARGET) evaluateSignedSet(HAS_AVOID, x, x, &bounds.lo), bounds.lo = minOf(-bounds.lo, bounds.hi);
  return bounds;
}

static double computeValue(const double *x) {
  Interval bounds = evaluateBounds(x);
  Stencil s;
  computeStencil(x, &s);
  double reward = maxOf(minOf(interpolateSnapshot(&s, LAST_SNAPSHOT), bounds.hi), bounds.lo);
  return SIGN * (reward < UNAVAILABLE * 1e-9 ? (double)-INFINITY : reward) + 0.0;
}

/* Returns sample j or, if isResolved, any lower minimum between it and the previous one. */
static double findMinimum(const double *s, int j, int isResolved) {
  if (!isResolved || j < 1 || (j > 1 && !(s[j - 2] > s[j - 1])) || (j < SUBSTEP_COUNT && !(s[j + 1] > s[j]))) return s[j];
  double least = INFINITY, greatest = 0, steepest = 0;
  for (int center = 1; center < SUBSTEP_COUNT; center++) {
    double curvature = s[center - 1] - 2 * s[center] + s[center + 1];
    least = minOf(least, curvature), greatest = maxOf(greatest, curvature);
  }
  if (!(greatest > 0)) return s[j];
  for (int end = j > 1 ? j - 1 : 1; end <= j + 1 && end <= SUBSTEP_COUNT; end++) steepest = maxOf(steepest, fabs(s[end] - s[end - 1]));
  int center = j < SUBSTEP_COUNT ? j : SUBSTEP_COUNT - 1;
  double kink = (s[j - 1] + s[j] - steepest) / 2, smooth = minOf(s[j - 1], s[j]);
  double slope = (s[center + 1] - s[center - 1]) / 2, curvature = s[center - 1] - 2 * s[center] + s[center + 1];
  if (-slope > curvature * (j - center - 1) && -slope < curvature * (j - center)) smooth = s[center] - slope * slope / (2 * curvature);
  return kink + minOf(2 * maxOf(least, 0) / greatest, 1) * (smooth - kink);
}

/* Integrates t, and returns the floor and the ceiling that its path sets on the value, from the sample with the index first on. */
static Interval measureBounds(Trajectory *t, double duration, int first) {
  double avoid[SUBSTEP_COUNT + 1], target[SUBSTEP_COUNT + 1];
  Interval limits = makeInterval(-INFINITY, INFINITY, 0);
  startTrajectory(t);
  for (int j = 0; j <= SUBSTEP_COUNT; j++) {
    if (j > 0) advanceFlow(t, duration / SUBSTEP_COUNT, 0);
    Interval bounds = evaluateBounds(t->x);
    avoid[j] = bounds.hi, target[j] = -bounds.lo;
  }
  for (int j = first; j <= SUBSTEP_COUNT; j++) {
    int isResolved = j > first && !(t->status != ACTIVE && j == SUBSTEP_COUNT);
    if (HAS_AVOID) limits.hi = minOf(limits.hi, findMinimum(avoid, j, isResolved));
    if (HAS_TARGET) limits.lo = maxOf(limits.lo, minOf(-findMinimum(target, j, isResolved), limits.hi));
  }
  if (isnan(limits.lo) || isnan(limits.hi)) *t->hasFailed = 1;
  if (isInfeasible(t)) return encloseNumber(UNAVAILABLE);
  return t->status == ACTIVE ? limits : encloseNumber(HAS_TARGET ? limits.lo : limits.hi);
}

/* Returns the value of holding u for a duration. The snapshot tieBreaker, unless it is -1, adds its own. */
static double scoreStep(const double *x, const double *u, double duration, int first, int tieBreaker, int *hasFailed) {
  Trajectory t = makeTrajectory(x, u, hasFailed);
  Interval limits = measureBounds(&t, duration, first);
  double remaining = maxOf(TIME_TO_GO - duration, 0);
  int later = 0;
  Stencil s;
  computeStencil(t.x, &s);
  while (later < LAST_SNAPSHOT && horizons[later] < remaining) later++;
  double value = interpolateSnapshot(&s, later);
  if (later > 0 && remaining < horizons[later]) {
    value += (horizons[later] - remaining) / (horizons[later] - horizons[later - 1]) * (interpolateSnapshot(&s, later - 1) - value);
  }
  value = maxOf(limits.lo, minOf(limits.hi, value));
  return tieBreaker < 0 ? value : value + minOf(limits.hi, interpolateSnapshot(&s, tieBreaker));
}

/* Returns the snapshot of the longest horizon that has no time to spare for the target at x, or -1. */
static int findTieBreaker(const double *x) {
  if (!HAS_TARGET) return -1;
  Stencil s;
  computeStencil(x, &s);
  double saturated = interpolateSnapshot(&s, LAST_SNAPSHOT) - SATURATION_TOLERANCE;
  int index = LAST_SNAPSHOT;
  while (index > 0 && interpolateSnapshot(&s, index) >= saturated) index--;
  return index < LAST_SNAPSHOT - 1 ? index : -1;
}

static void chooseControls(const double *x, double *u, int *hasFailed) {
  int tieBreaker = findTieBreaker(x);
  double best = -INFINITY;
  for (int first = 0; first < VECTOR_COUNT; first += RESPONSE_COUNT) {
    double least = INFINITY;
    int worst = first;
    for (int index = first; index < first + RESPONSE_COUNT && least > best; index++) {
      double score = scoreStep(x, vectors + index * CONTROL_COUNT, RANKING_STEP, 1, tieBreaker, hasFailed);
      if (score < least) least = score, worst = index;
    }
    if (first == 0 || least > best) best = least, copyNumbers(u, vectors + worst * CONTROL_COUNT, CONTROL_COUNT);
  }
}

/* Reports whether holding the own controls of control for a period, against the worst disturbance, leaves the value safe by more than the margin. */
static int isSafeToHold(const double *x, const double *control, int *hasFailed) {
  double error = 0, u[CONTROL_COUNT];
  Stencil s;
  computeStencil(x, &s);
  for (int j = 0; j < STENCIL_SIZE; j++) error += (double)s.weights[j] * errors[s.vertices[j]];
  for (int response = 0; response < RESPONSE_COUNT; response++) {
    for (int i = 0; i < CONTROL_COUNT; i++) u[i] = i < OWN_CONTROL_COUNT ? control[i] : vectors[response * CONTROL_COUNT + i];
    if (!(scoreStep(x, u, PERIOD, 0, -1, hasFailed) > maxOf(error, BOUNDARY_ERROR) + PLAY_LOSS)) return 0;
  }
  return 1;
}

static void filterControls(const double *x, double *u, int *hasFailed) {
  if (!isSafeToHold(x, u, hasFailed)) chooseControls(x, u, hasFailed);
}

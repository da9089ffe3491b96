/* The Runge-Kutta method with adaptive steps, as in sim/integrator.go at LowPrecision. */

typedef struct {
  double size, slopes[4][DIM + 1]; /* per stage, the rates and then the running payoff */
  double end[DIM], halfDiscount, reward, errorRatio;
  Path path;
} Step;

static const double stageFractions[4] = {0, 0.5, 0.5, 1};

/* Wraps a periodic coordinate, and clamps it at each edge, or with isTrial at those that do not end a run. */
static inline double limitCoordinate(int i, double x, int isTrial) {
  if (isPeriodicState[i] && !(x >= stateLo[i] && x < stateLo[i] + 0.999 * getWidth(i))) x -= getWidth(i) * floor((x - stateLo[i]) * (1 / getWidth(i)));
  if (x < stateLo[i] && !(isTrial && edgeStatuses[2 * i] != ACTIVE)) return stateLo[i];
  return x > stateHi[i] && !(isTrial && edgeStatuses[2 * i + 1] != ACTIVE) ? stateHi[i] : x;
}

/* With isConfined, the trial points stay in the box even at an exit. */
static void computeStep(const Trajectory *t, Step *s, int isConfined) {
  double h = s->size, nonlinearity = 0, length = 0, x[DIM], (*k)[DIM + 1] = s->slopes;
  copyNumbers(x, t->x, DIM);
  for (int stage = 0; stage < 4; stage++) {
    for (int i = 0; i < DIM && stage > 0; i++) x[i] = limitCoordinate(i, t->x[i] + stageFractions[stage] * h * k[stage - 1][i], !isConfined);
    evaluateDynamics(0, x, t->u, k[stage]);
    cancelOutwardRates(t->x, k[0], k[stage]);
    k[stage][DIM] -= PAYOFF_BASELINE;
  }
  for (int i = 0; i < DIM; i++) {
    double outer = k[0][i] + k[3][i], inner = k[1][i] + k[2][i], third = h * (1.0 / 3);
    double move = third * (0.5 * outer + inner), end = t->x[i] + move, first = h * k[0][i], last = h * k[3][i], *c = s->path.curve[i];
    s->end[i] = limitCoordinate(i, end, 0);
    nonlinearity += fabs(h * (outer - inner)) * (1 / getWidth(i));
    length += fabs(move) * (1 / getWidth(i));
    Interval hull = computeHull(t->x[i], t->x[i] + third * k[0][i], end - third * k[3][i], end);
    int crossesSeam = isPeriodicState[i] && (hull.lo < stateLo[i] || hull.hi > stateHi[i]);
    s->path.lo[i] = crossesSeam ? stateLo[i] : hull.lo, s->path.hi[i] = crossesSeam ? stateHi[i] : hull.hi;
    c[0] = t->x[i], c[1] = first, c[2] = 3 * move - 2 * first - last, c[3] = first + last - 2 * move;
  }
  double outer = k[0][DIM] + k[3][DIM], inner = k[1][DIM] + k[2][DIM], half = DISCOUNT > 0 ? exp(-0.5 * DISCOUNT * h) : 1;
  s->halfDiscount = half;
  s->reward = SIGN / 6 * h * (k[0][DIM] + half * (inner + inner + half * k[3][DIM]));
  s->errorRatio = nonlinearity / (NONLINEARITY_TOLERANCE * length + ABSOLUTE_TOLERANCE) +
                  h * fabs(outer - inner) / (NONLINEARITY_TOLERANCE * h * (TYPICAL_PAYOFF + fabs(outer)) + MIN_PAYOFF_ERROR);
  if (CORRECTS_DISCOUNT) {
    double y2 = DISCOUNT / 2 * h * (DISCOUNT / 2) * h;
    s->reward -= SIGN * h * half * k[1][DIM] * (y2 * y2 * (1.0 / 180 + y2 * (1.0 / 3780 + y2 * (1.0 / 181440 + y2 * (1.0 / 14968800)))));
  }
  if (PAYOFF_BASELINE != 0) s->reward += SIGN * PAYOFF_BASELINE * integrateDiscount(h);
}

static double integrateRewardUpTo(const Step *s, double fraction) {
  double start = s->slopes[0][DIM], duration = fraction * s->size;
  double b = s->halfDiscount * ((s->slopes[1][DIM] + s->slopes[2][DIM]) / 2 - start), c = s->halfDiscount * s->halfDiscount * (s->slopes[3][DIM] - start);
  return SIGN * ((start + PAYOFF_BASELINE) * integrateDiscount(duration) + duration * fraction * ((4 * b - c) / 2 + fraction * (c - 2 * b) * 2 / 3));
}

static double chooseStepSize(double h, double errorRatio, double remaining) {
  double factor = 0.85 / sqrt(errorRatio);
  return remaining / ceil(remaining / (h * (factor > 0.125 ? minOf(factor, 3) : 0.125)));
}

/* Ends t if a NaN or infinity in its step comes from the formulas, and not from a step that is too long. */
static void diagnoseNonFinite(Trajectory *t, const Step *s) {
  for (int stage = 0; stage < 4; stage++) {
    double x[DIM], distance = 0;
    int isFinite = 1;
    for (int i = 0; i <= DIM; i++) isFinite = isFinite && isfinite(s->slopes[stage][i]);
    if (isFinite) continue;
    for (int i = 0; i < DIM; i++) {
      double move = stage > 0 ? stageFractions[stage] * s->size * s->slopes[stage - 1][i] : 0;
      x[i] = projectState(i, t->x[i] + move);
      distance = maxOf(distance, fabs(move) / getWidth(i));
    }
    if (distance > ABSOLUTE_TOLERANCE || (stage > 0 && findRegion(x) >= 0)) return;
    if (computeAdmissibility(x, t->u) >= 0) markFailed(t);
    else markInfeasible(t, AT_CONSTRAINT);
    return;
  }
}

/* Returns the index of the first breakpoint that is at least time. */
static int findTimeBreakpoint(double time) { return countAtMost(timeBreakpoints, BREAKPOINT_COUNT, nextafter(time, -INFINITY)); }

/* Ends the next step just before a breakpoint in time, or moves t past one that it has reached, as in sim/breakpoints.go. */
static double limitStepToBreakpoints(Trajectory *t, double size, double remaining) {
  double gap = BREAKPOINT_GAP * getWidth(DIM - 1), *time = &t->x[DIM - 1];
  int next = findTimeBreakpoint(*time - gap / 2);
  for (; next < BREAKPOINT_COUNT && timeBreakpoints[next] < *time + 2 * gap; next++) *time = timeBreakpoints[next] + gap, size = remaining;
  return next < BREAKPOINT_COUNT ? minOf(size, timeBreakpoints[next] - gap - *time) : size;
}

/* Integrates t for a duration, or until it leaves the box or enters one of the first shapeCount shapes. */
static void advanceFlow(Trajectory *t, double remaining, int shapeCount) {
  if (t->status != ACTIVE || !(remaining > 0)) {
    if (t->discount > 0 || (HAS_CONSTRAINTS && t->status == AT_HORIZON)) evaluateDerivatives(t);
    return;
  }
  Step s;
  s.size = remaining;
  for (int stepCount = 1; stepCount <= MAX_STEPS && t->status == ACTIVE; stepCount++) {
    if (BREAKPOINT_COUNT > 0) s.size = limitStepToBreakpoints(t, s.size, remaining);
    double h = s.size, fraction;
    computeStep(t, &s, 0);
    if (!isfinite(s.errorRatio)) computeStep(t, &s, 1);
    copyNumbers(t->rate, s.slopes[3], DIM);
    if (FEATURE_COUNT > 0 && isfinite(s.errorRatio)) {
      s.size *= limitStep(&s.path, t->u);
      if (s.size < h) continue;
      if (isCrossingJump(&s.path, t->u)) s.errorRatio = 0;
    }
    if (!(s.errorRatio <= 1)) {
      if (!isfinite(s.errorRatio)) diagnoseNonFinite(t, &s);
      s.size = chooseStepSize(h, s.errorRatio, remaining);
      continue;
    }
    int status = searchPath(&s.path, shapeCount, &fraction);
    if (status != ACTIVE) {
      t->time += fraction * h;
      t->reward += t->discount * integrateRewardUpTo(&s, fraction);
      t->discount *= exp(-DISCOUNT * fraction * h);
      terminateAt(t, s.path.point, status);
      return;
    }
    t->time += h;
    t->reward += t->discount * s.reward;
    t->discount *= s.halfDiscount * s.halfDiscount;
    copyNumbers(t->x, s.end, DIM);
    remaining -= h;
    if (remaining < 1e-9 * h) return;
    s.size = chooseStepSize(h, s.errorRatio, remaining);
  }
}

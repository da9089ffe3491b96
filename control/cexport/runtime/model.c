/* States, controls, regions and trajectories, as in sim/model.go. */

enum { EDGE_EXIT, EDGE_CLAMP, EDGE_WRAP, EDGE_CONSTRAIN, EDGE_DEADLINE, EDGE_REJECT };
enum { ACTIVE, AT_EXIT, AT_HORIZON, AT_CONSTRAINT, IN_REGION, AT_EVENT = IN_REGION + REGION_COUNT, STOPPED = AT_EVENT + EVENT_COUNT };
enum { SUCCEEDED, INVALID_STATE, INFEASIBLE_STATE, FAILED_FORMULA };

typedef struct {
  double x[DIM], rate[DIM];
  double u[INPUT_COUNT]; /* the controls, an unused input, then the shocks */
  double time, discount;
  double reward; /* discounted and signed for maximization; -INFINITY if infeasible */
  double excess; /* how far the latest jump passed a constraining edge */
  int status;
  int *hasFailed; /* set to 1 if a formula is not finite */
} Trajectory;

static inline double getWidth(int i) { return stateHi[i] - stateLo[i]; }

static inline int countValues(int i) { return HAS_DISCRETE_STATES ? valueOffsets[i + 1] - valueOffsets[i] : 0; }

static int findNearestIndex(int i, double x) {
  const double *values = stateValues + valueOffsets[i];
  int index = countAtMost(values, countValues(i), x);
  return index == countValues(i) || (index > 0 && x - values[index - 1] < values[index] - x) ? index - 1 : index;
}

static inline double projectState(int i, double x) {
  if (countValues(i) > 0) return stateValues[valueOffsets[i] + findNearestIndex(i, x)];
  if (x >= stateLo[i] && x <= stateHi[i]) return x;
  return isPeriodicState[i] ? wrapInto(x, stateLo[i], stateHi[i]) : clampTo(x, stateLo[i], stateHi[i]);
}

static double subtractStates(int i, double from, double to) { return isPeriodicState[i] ? subtractPeriodic(from, to, getWidth(i)) : to - from; }

static inline double projectControl(int i, double u) {
  return isPeriodicControl[i] ? wrapInto(u, controlLo[i], controlHi[i]) : clampTo(u, controlLo[i], controlHi[i]);
}

static inline double subtractControls(int i, double from, double to) {
  return isPeriodicControl[i] ? subtractPeriodic(from, to, controlHi[i] - controlLo[i]) : to - from;
}

/* Copies state to x with its periodic coordinates wrapped. Returns 0 if it is no state of the problem. */
static int validateState(const double *state, double *x) {
  for (int i = 0; i < DIM; i++) {
    if (!isfinite(state[i])) return 0;
    x[i] = projectState(i, state[i]);
    if (!isPeriodicState[i] && fabs(x[i] - state[i]) > (countValues(i) > 0 ? VALUE_TOLERANCE * getWidth(i) : 0)) return 0;
  }
  return 1;
}

static inline double getRemainingTime(const double *x) { return HAS_HORIZON ? stateHi[DIM - 1] - x[DIM - 1] : (double)INFINITY; }

static double integrateDiscount(double duration) {
  const double rate = DISCOUNT;
  return rate == 0 ? duration : -expm1(-rate * duration) / rate;
}

/* Cancels the rates that push x out at a clamped bound, unless the initial rates of its step take it off that bound. */
static inline void cancelOutwardRates(const double *x, const double *initial, double *rates) {
  for (int i = 0; i < DIM; i++) {
    if (edges[2 * i] == EDGE_CLAMP && x[i] <= stateLo[i] && rates[i] < 0 && !(initial[i] > 0)) rates[i] = 0;
    if (edges[2 * i + 1] == EDGE_CLAMP && x[i] >= stateHi[i] && rates[i] > 0 && !(initial[i] < 0)) rates[i] = 0;
  }
}

/* Sets t->rate, and returns the running payoff. */
static double evaluateDerivatives(Trajectory *t) {
  double rates[DIM + 1];
  evaluateDynamics(0, t->x, t->u, rates);
  cancelOutwardRates(t->x, rates, rates);
  copyNumbers(t->rate, rates, DIM);
  return rates[DIM];
}

static inline double computeAdmissibility(const double *x, const double *u) {
  double margin = FLT_MAX;
  if (HAS_ADMISSIBLE) evaluateAdmissibility(0, x, u, &margin);
  return margin;
}

/* The shapes are the regions, then the conditions of the events. Each is the set where this is at least 0. */
static double computeLevel(int shape, const double *x) {
  double level;
  evaluateShape(shape, x, x, &level);
  return level;
}

/* box has a lower and an upper bound per state. */
static inline int intersectsBox(const double *box, const double *lo, const double *hi) {
  for (int i = 0; i < DIM; i++) {
    if (hi[i] < box[2 * i] || lo[i] > box[2 * i + 1]) return 0;
  }
  return 1;
}

static inline int isInShape(int shape, const double *x) { return intersectsBox(shapeBounds + 2 * DIM * shape, x, x) && computeLevel(shape, x) >= 0; }

static int findRegion(const double *x) {
  for (int region = 0; region < REGION_COUNT; region++) {
    if (isInShape(region, x)) return region;
  }
  return -1;
}

static double computeRegionPayoff(int region, const double *x) {
  double payoff = -SIGN * INFINITY;
  if (!isForbiddenRegion[region]) evaluateRegionPayoff(region, x, x, &payoff);
  return payoff;
}

static double computeExitPayoff(const double *x) {
  double payoff;
  evaluateExitPayoff(getRemainingTime(x) <= 0, x, x, &payoff);
  return payoff;
}

/* Converts a reward at x to the problem's own sense. A region has its own payoff. */
static double convertToPayoff(const double *x, double reward) {
  int region = findRegion(x);
  return region >= 0 ? computeRegionPayoff(region, x) : SIGN * reward + 0.0;
}

static inline double computeViolation(int condition, const double *x) {
  double residual;
  evaluateTerminalResidual(condition, x, x, &residual);
  residual /= terminalSpans[condition];
  return isnan(residual) ? 1 : clampTo(isTerminalEquality[condition] ? fabs(residual) : -residual, 0, 1);
}

static double computeTerminalViolation(const double *x) {
  double largest = 0;
  for (int condition = 0; condition < TERMINAL_COUNT; condition++) largest = maxOf(largest, computeViolation(condition, x));
  return largest;
}

/* Ends t as infeasible. */
static void markInfeasible(Trajectory *t, int status) { t->reward = -INFINITY, t->discount = 0, t->status = status; }

static void markFailed(Trajectory *t) {
  *t->hasFailed = 1;
  markInfeasible(t, AT_CONSTRAINT);
}

static inline int isInfeasible(const Trajectory *t) { return t->reward == -INFINITY; }

static inline int isAtEvent(int status) { return status >= AT_EVENT && status - AT_EVENT < EVENT_COUNT; }

static int isForbiddenStatus(int status) {
  for (int region = 0; region < REGION_COUNT; region++) {
    if (status == IN_REGION + region) return isForbiddenRegion[region];
  }
  return status == AT_CONSTRAINT;
}

/* The solver's penalty on the terminal conditions at x, as in control/scheme/penalty.go. */
static double computeTerminalPenalty(const double *x) {
  double penalty = 0;
  for (int condition = 0; condition < TERMINAL_COUNT; condition++) {
    double violation = computeViolation(condition, x), width = penaltyWidths[condition];
    penalty += sqrt(violation * violation + width * width) - width;
  }
  return PENALTY_SLOPE * penalty;
}

/* Ends t at x, and adds its terminal payoff. At a constraining edge it keeps its reward and discount. */
static void terminateAt(Trajectory *t, const double *x, int status) {
  copyNumbers(t->x, x, DIM);
  t->status = status;
  if (status == AT_CONSTRAINT || isAtEvent(status)) return;
  if (isForbiddenStatus(status)) {
    markInfeasible(t, status);
    return;
  }
  double payoff = REGION_COUNT > 0 && status >= IN_REGION ? computeRegionPayoff(status - IN_REGION, x) : computeExitPayoff(x);
  if (TERMINAL_COUNT > 0 && status == AT_HORIZON) payoff -= SIGN * computeTerminalPenalty(x);
  t->reward += t->discount * SIGN * payoff;
  t->discount = 0;
  if (!isfinite(payoff)) markFailed(t);
}

static inline void terminateInadmissible(Trajectory *t) {
  if (t->status == ACTIVE && computeAdmissibility(t->x, t->u) < 0) markInfeasible(t, AT_CONSTRAINT);
}

static inline Trajectory makeTrajectory(const double *x, const double *u, int *hasFailed) {
  Trajectory t = {{0}, {0}, {0}, 0, 1, 0, 0, ACTIVE, hasFailed};
  copyNumbers(t.x, x, DIM);
  copyNumbers(t.u, u, CONTROL_COUNT);
  return t;
}

/* Terminates a new trajectory that begins in a terminal set or with an inadmissible control. */
static void startTrajectory(Trajectory *t) {
  int region = findRegion(t->x);
  if (region >= 0) {
    terminateAt(t, t->x, IN_REGION + region);
  } else if (HAS_HORIZON && t->x[DIM - 1] >= exitBounds[2 * DIM - 1]) {
    t->x[DIM - 1] = stateHi[DIM - 1];
    terminateAt(t, t->x, AT_HORIZON);
  }
  terminateInadmissible(t);
}

/* Shortens a duration over which the control would become inadmissible, unless that would make it less than minDuration. */
static double limitToAdmissible(const Trajectory *t, double duration, double minDuration) {
  if (!HAS_ADMISSIBLE) return duration;
  double end[DIM];
  for (int i = 0; i < DIM; i++) end[i] = projectState(i, t->x[i] + duration * t->rate[i]);
  double before = computeAdmissibility(t->x, t->u), after = computeAdmissibility(end, t->u);
  double shorter = 0.999 * duration * before / (before - after);
  return after < 0 && before > 0 && shorter >= minDuration ? shorter : duration;
}

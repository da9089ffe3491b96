/* The expected outcome of one step, as in package transition and control/hybrid/worker.go. */

#define MAX_TERM_COUNT (IS_DISCRETE_TIME ? 1 : (BRANCH_COUNT + 1) * (EVENT_COUNT + 1))

typedef struct {
  double reward, duration;
  double continuation; /* the expected discounted value of the successors, apart from the terms */
  double deficit, violation; /* the greatest over the outcomes */
  const double *origin;
  double idleProbability; /* the greatest of an outcome that leaves the state at the origin */
  /* In continuous time, the successors' terms are added after the reward, as in Go: a line search amplifies any other rounding. */
  double terms[MAX_TERM_COUNT];
  int termCount;
} Expectation;

static void recordIdleOutcome(Expectation *e, double probability, const Trajectory *t) {
  int isIdle = t->discount > 0;
  for (int i = 0; i < DIM; i++) isIdle = isIdle && t->x[i] == e->origin[i];
  if (isIdle) e->idleProbability = maxOf(e->idleProbability, probability);
}

static void addViolation(Expectation *e, double extent) { e->violation = maxOf(e->violation, LEAST_VIOLATION + (extent < 1e6 ? extent : 1e6)); }

/* Adds the end of a trajectory with a probability. An infeasible one is a violation by its excess. */
static void addOutcome(Expectation *e, double probability, const Trajectory *t) {
  double deficit = 0;
  if (isInfeasible(t)) {
    addViolation(e, t->excess);
    return;
  }
  e->reward += probability * t->reward, e->duration += probability * t->time;
  double term = t->discount > 0 ? probability * t->discount * interpolateReward(t->x, &deficit) : 0;
  if (IS_DISCRETE_TIME) e->continuation += term;
  else e->terms[e->termCount++] = term;
  e->deficit = maxOf(e->deficit, deficit);
  if (MUST_TERMINATE) recordIdleOutcome(e, probability, t);
}

static void addExpectation(Expectation *e, double weight, const Expectation *part) {
  e->reward += weight * part->reward, e->continuation += weight * part->continuation;
  e->deficit = maxOf(e->deficit, part->deficit), e->violation = maxOf(e->violation, part->violation);
  e->idleProbability = maxOf(e->idleProbability, weight * part->idleProbability);
}

static void recordInadmissible(Expectation *e, const Trajectory *t) {
  if (isInfeasible(t)) addViolation(e, 1 + maxOf(-computeAdmissibility(t->x, t->u), 0));
}

/* The rates of the random events, which are 0 for the other events. */
typedef struct { double rates[EVENT_COUNT + 1], total; } Intensities;

static Intensities computeIntensities(const Trajectory *t) {
  Intensities all = {{0}, 0};
  for (int event = 0; event < EVENT_COUNT; event++) {
    double rate;
    if (triggers[event] != TRIGGER_RANDOM || t->status != ACTIVE || !allowsEvent(event, t->x)) continue;
    evaluateIntensity(event, t->x, t->u, &rate);
    if (rate >= 0 && isfinite(rate)) all.rates[event] = rate, all.total += rate;
    else if (computeAdmissibility(t->x, t->u) >= 0) *t->hasFailed = 1;
  }
  return all;
}

/* Adds the outcome of each random event from a trajectory, with its intensity times weight as the probability. */
static void addJumps(Expectation *e, const Trajectory *from, const Intensities *intensities, double weight) {
  for (int event = 0; event < EVENT_COUNT; event++) {
    if (intensities->rates[event] * weight == 0) continue;
    Trajectory t = *from;
    fireEvent(&t, event);
    addOutcome(e, intensities->rates[event] * weight, &t);
  }
}

/* Adds the violation of a branch, or lets it go on from a constraining edge that it reached after minDuration. */
static void recordBlocked(Expectation *e, Trajectory *t, double duration, double minDuration) {
  double speed = 0;
  if (isInfeasible(t)) addViolation(e, maxOf(0, 1 - t->time / duration));
  if (isInfeasible(t) || t->status == ACTIVE) return;
  for (int i = 0; i < DIM; i++) {
    int side = t->rate[i] > 0;
    if (edges[2 * i + side] == EDGE_CONSTRAIN && (side ? t->x[i] >= stateHi[i] : t->x[i] <= stateLo[i])) speed += fabs(t->rate[i]) / getWidth(i);
  }
  if (t->status == AT_HORIZON && t->time > 0 && t->time < minDuration && speed > 0) addViolation(e, 0);
  if (t->status != AT_CONSTRAINT) return;
  if (t->time >= minDuration) t->status = ACTIVE;
  else addViolation(e, speed * (minDuration - t->time));
}

/* Holds the controls of a started trajectory for a duration. Random events happen at either end of it. */
static void addFlow(Expectation *e, const Trajectory *start, double duration) {
  double minDuration = maxOf(MIN_DURATION, duration / 100), startWeight = 0;
  Intensities first = computeIntensities(start);
  Trajectory t = *start;
  Diffusion sigma;
  Successors s;
  if (HAS_ADMISSIBLE) evaluateDerivatives(&t);
  computeDiffusion(&t, &sigma);
  advanceTrajectory(&t, splitStep(&t, &sigma, limitToAdmissible(&t, duration, minDuration)));
  branchTrajectory(&t, &sigma, &s);
  for (int index = 0; index < BRANCH_COUNT; index++) {
    Trajectory *branch = &s.branches[index];
    recordBlocked(e, branch, duration, minDuration);
    if (e->violation > 0) continue;
    Intensities last = computeIntensities(branch);
    double startProbability = first.total > 0 ? -expm1(-first.total * (branch->status == ACTIVE ? branch->time / 2 : branch->time)) : 0;
    double endProbability = last.total == first.total ? startProbability : -expm1(-last.total * branch->time / 2);
    double probability = s.probabilities[index] * (1 - startProbability);
    if (startProbability > 0) startWeight += s.probabilities[index] * startProbability / first.total;
    addOutcome(e, probability * (1 - endProbability), branch);
    if (endProbability > 0) addJumps(e, branch, &last, probability * endProbability / last.total);
  }
  addJumps(e, start, &first, startWeight);
}

/* Waits for the next event or the tick of a clock, in a system without continuous states. */
static void addWait(Expectation *e, Trajectory *t) {
  Intensities intensities = computeIntensities(t);
  double running = evaluateDerivatives(t), totalRate = TICK_RATE + intensities.total;
  if (t->status == ACTIVE) {
    if (!isfinite(running)) *t->hasFailed = 1;
    t->reward += SIGN * running / (DISCOUNT + totalRate);
    t->discount = totalRate / (DISCOUNT + totalRate), t->time = 1 / totalRate;
  }
  addOutcome(e, TICK_RATE / totalRate, t);
  addJumps(e, t, &intensities, 1 / totalRate);
}

/* A step in discrete time from the state origin. start is that state after the events that are due there. */
typedef struct { Trajectory start; const double *origin; } MapStep;

static Expectation integrateShocks(MapStep *step, int shock);

/* Integrates over the later shocks, with this one at a value. */
static Expectation evaluateShock(MapStep *step, int shock, double value) {
  step->start.u[CONTROL_COUNT + 1 + shock] = value;
  return integrateShocks(step, shock + 1);
}

/* An interval of a shock's standardized variable: the one with an index among those of a depth of bisection. */
typedef struct { int shock, depth, index; } Panel;

static double getPanelPoint(Panel p, double fraction) {
  double support = isNormalShock[p.shock] ? MAX_DEVIATIONS : 1, width = 2 * support / ((int32_t)ROOT_PANEL_COUNT << p.depth);
  return -support + p.index * width + fraction * width;
}

/* Returns the weight of the start, middle or end of a panel, which are the nodes 0, 1 and 2. */
static double getPanelWeight(Panel p, int node) {
  double z = getPanelPoint(p, node / 2.0), weight = (getPanelPoint(p, 1) - getPanelPoint(p, 0)) / (node == 1 ? 1.5 : 6);
  if (!isNormalShock[p.shock]) return weight / 2;
  return p.depth > TABULATED_DEPTH ? weight * exp(-z * z / 2) / sqrt(2 * acos(-1)) : normalWeights[3 * (ROOT_PANEL_COUNT * ((1 << p.depth) - 1) + p.index) + node];
}

static Expectation evaluatePanelNode(MapStep *step, Panel p, double fraction) {
  return evaluateShock(step, p.shock, shockCenters[p.shock] + shockScales[p.shock] * getPanelPoint(p, fraction));
}

static inline double getMean(const Expectation *e) { return e->violation > 0 ? (double)NAN : e->reward + e->continuation; }

/* Adds a panel with the given nodes to sum, and returns its weight. It is bisected until a parabola predicts its halves. */
static double addPanel(Expectation *sum, MapStep *step, Panel p, const Expectation *nodes) {
  Expectation fine[5] = {nodes[0], evaluatePanelNode(step, p, 0.25), nodes[1], evaluatePanelNode(step, p, 0.75), nodes[2]};
  double first = getMean(&fine[0]), middle = getMean(&fine[2]), last = getMean(&fine[4]), total = 0;
  double deviation = fabs(getMean(&fine[1]) - (3 * first + 6 * middle - last) / 8) + fabs(getMean(&fine[3]) - (3 * last + 6 * middle - first) / 8);
  int isCoarse = p.depth < MAX_PANEL_DEPTH && (getPanelWeight(p, 0) + getPanelWeight(p, 1) + getPanelWeight(p, 2)) * deviation / 8 > QUADRATURE_TOLERANCE;
  for (int side = 0; side < 2; side++) {
    Panel half = {p.shock, p.depth + 1, 2 * p.index + side};
    if (isCoarse) total += addPanel(sum, step, half, fine + 2 * side);
    for (int node = 0; node < 3 && !isCoarse; node++) {
      double weight = getPanelWeight(half, node);
      addExpectation(sum, weight, &fine[2 * side + node]);
      total += weight;
    }
  }
  return total;
}

/* Returns the expectation of a step in discrete time over the shocks from an index on. One without nodes is integrated adaptively. */
static Expectation integrateShocks(MapStep *step, int shock) {
  Expectation sum = {0, 1, 0, 0, 0, step->origin, 0, {0}, 0};
  if (SHOCK_COUNT == 0 || shock >= SHOCK_COUNT) {
    Trajectory t = step->start;
    double next[DIM + 1], before[DIM] = {0};
    evaluateMap(0, t.x, t.u, next);
    t.reward += t.discount * SIGN * next[DIM], t.discount *= STEP_DISCOUNT, t.time++, t.excess = 0;
    if (isfinite(next[DIM])) moveTo(&t, next, NO_EVENT, before);
    else if (SIGN * next[DIM] == -INFINITY) markInfeasible(&t, AT_CONSTRAINT);
    else markFailed(&t);
    fireForcedEvents(&t, NO_EVENT, before);
    addOutcome(&sum, 1, &t);
  } else if (!HAS_ADAPTIVE_SHOCKS || ruleOffsets[shock] < ruleOffsets[shock + 1]) {
    for (int node = ruleOffsets[shock]; node < (int)ruleOffsets[shock + 1]; node++) {
      Expectation part = evaluateShock(step, shock, ruleValues[node]);
      addExpectation(&sum, ruleWeights[node], &part);
    }
  } else {
    Panel p = {shock, 0, 0};
    Expectation nodes[3] = {sum, sum, evaluatePanelNode(step, p, 0)};
    double total = 0;
    for (; p.index < ROOT_PANEL_COUNT; p.index++) {
      nodes[0] = nodes[2], nodes[1] = evaluatePanelNode(step, p, 0.5), nodes[2] = evaluatePanelNode(step, p, 1);
      total += addPanel(&sum, step, p, nodes);
    }
    sum.reward /= total, sum.continuation /= total, sum.idleProbability = 0;
  }
  sum.duration = 1;
  return sum;
}

/* Returns the Q-value of an outcome that keeps the constraints, and otherwise far less. One that changes and earns nothing has at most idleScore. */
static double computeScore(const Expectation *e, double idleScore) {
  double deficit = e->violation > 0 ? 1 + e->violation : e->deficit, reward = EXTRA_DISCOUNT > 0 ? e->reward - GAIN * e->duration : e->reward;
  double divisor = 1 + EXTRA_DISCOUNT * e->duration, score = reward + e->continuation / divisor;
  for (int j = 0; j < e->termCount && j < MAX_TERM_COUNT; j++) score += e->terms[j] / divisor;
  if (deficit > 0) score = -DEFICIT_PENALTY * deficit;
  return reward <= 0 && e->idleProbability == 1 ? minOf(score, idleScore) : score;
}

static double scoreContinuation(const double *x, const double *u, double duration, int *hasFailed) {
  Expectation e = {0, 0, 0, 0, 0, x, 0, {0}, 0};
  Trajectory t = makeTrajectory(x, u, hasFailed);
  startTrajectory(&t);
  recordInadmissible(&e, &t);
  if (HAS_DURATIONS) {
    addFlow(&e, &t, duration);
    return computeScore(&e, 2 * STOPPING_VALUE);
  }
  fireInitialEvents(&t);
  MapStep step = {t, x};
  if (!IS_DISCRETE_TIME) addWait(&e, &t);
  else if (t.status == ACTIVE) e = integrateShocks(&step, 0);
  else addOutcome(&e, 1, &t);
  return computeScore(&e, 2 * STOPPING_VALUE);
}

/* Fires an optional event from x, leaves its outcome in *t, and returns its score. */
static double scoreEvent(const double *x, const double *u, int event, Trajectory *t, int *hasFailed) {
  Expectation e = {0, 0, 0, 0, 0, x, 0, {0}, 0};
  Stencil s;
  *t = makeTrajectory(x, u, hasFailed);
  terminateInadmissible(t);
  recordInadmissible(&e, t);
  if (t->status == ACTIVE) fireEvent(t, event);
  if (t->discount == 0) {
    addOutcome(&e, 1, t);
    return computeScore(&e, -INFINITY);
  }
  e.deficit = computePlainStencil(t->x, &s), e.continuation = interpolateArray(&s, values), e.reward = t->reward - 1e-8 * VARIATION;
  recordIdleOutcome(&e, 1, t);
  return computeScore(&e, -INFINITY);
}

/* Resets and forced events, as in sim/jumps.go and sim/forced.go. before is the state ahead of the latest move. */

enum { NO_EVENT = -1, AT_START = -2 };
enum { TRIGGER_FORCED, TRIGGER_RANDOM, TRIGGER_OPTIONAL };

static int allowsEvent(int event, const double *x) { return computeLevel(REGION_COUNT + event, x) >= 0; }

/* Moves *x to where a jump ends along axis i, and returns the status that an edge gives it, or -1 if the jump is an error. */
static int applyEdges(int i, double *x) {
  int side = *x > stateLo[i] + getWidth(i) / 2, edge = edges[2 * i + side], status = ACTIVE;
  double bounded = clampTo(*x, stateLo[i], stateHi[i]);
  if (isnan(*x)) return -1;
  if (edge == EDGE_DEADLINE && *x >= stateHi[i]) {
    *x = bounded, status = AT_HORIZON;
  } else if (fabs(*x - bounded) <= VALUE_TOLERANCE * getWidth(i)) {
    *x = bounded;
  } else if (edge == EDGE_WRAP) {
    double halfStep = countValues(i) > 0 ? getWidth(i) / (countValues(i) - 1) / 2 : 0;
    *x = wrapInto(*x, stateLo[i] - halfStep, stateHi[i] + halfStep);
  } else if (edge == EDGE_REJECT) {
    return -1;
  } else {
    *x = bounded, status = edgeStatuses[2 * i + side];
  }
  double exact = *x;
  *x = projectState(i, exact);
  return fabs(*x - exact) <= VALUE_TOLERANCE * getWidth(i) ? status : -1;
}

/* Puts t at next, which it overwrites, by the rules of the edges, and ends it where a run ends. */
static void moveTo(Trajectory *t, double *next, int event, double *before) {
  int status = ACTIVE;
  copyNumbers(before, t->x, DIM);
  for (int i = 0; i < DIM; i++) {
    double target = next[i];
    int edgeStatus = applyEdges(i, &next[i]);
    if (edgeStatus < 0) {
      markFailed(t);
      return;
    }
    if (edgeStatus == AT_CONSTRAINT) t->excess += fabs(target - next[i]) / getWidth(i);
    if (edgeStatus > status) status = edgeStatus;
  }
  int region = status == ACTIVE || status == AT_HORIZON ? findRegion(next) : -1;
  if (region >= 0) status = IN_REGION + region;
  copyNumbers(t->x, next, DIM);
  if (isForbiddenStatus(status)) markInfeasible(t, status);
  else if (event != NO_EVENT && isStoppingEvent[event]) t->discount = 0, t->status = STOPPED;
  else if (status != ACTIVE && !(status == AT_HORIZON && event != NO_EVENT)) terminateAt(t, next, status);
}

static void fireOne(Trajectory *t, int event, double *before) {
  double effect[DIM + 1];
  evaluateEvent(event, t->x, t->u, effect);
  t->reward += t->discount * SIGN * effect[DIM];
  if (isfinite(effect[DIM])) moveTo(t, effect, event, before);
  else markFailed(t);
}

/* Reports whether a forced event fires at x, inside its condition, without being entered. */
static int isEnabled(const double *x, const double *u, int event, int isStart) {
  double y[DIM + 1];
  evaluateEvent(event, x, u, y);
  for (int i = 0; i < DIM; i++) y[i] = projectState(i, y[i]);
  if (isStoppingEvent[event] || !allowsEvent(event, y)) return 1;
  if (IS_DISCRETE_TIME || !isStart) return 0;
  evaluateDynamics(0, x, u, y);
  for (int i = 0; i < DIM; i++) y[i] = projectState(i, x[i] - 1e-9 * MIN_CROSSING_TIME * y[i]);
  return !allowsEvent(event, y);
}

static int findDueEvent(const Trajectory *t, int entered, const double *before) {
  for (int event = 0; event < EVENT_COUNT; event++) {
    if (isInShape(REGION_COUNT + event, t->x) && (event == entered || !allowsEvent(event, before) || isEnabled(t->x, t->u, event, entered == AT_START))) return event;
  }
  return NO_EVENT;
}

static void fireForcedEvents(Trajectory *t, int entered, double *before) {
  for (int count = 0; HAS_FORCED_EVENTS && t->status == ACTIVE; count++, entered = NO_EVENT) {
    int event = findDueEvent(t, entered, before);
    if (event == NO_EVENT) return;
    if (count == MAX_INSTANT_EVENTS) markFailed(t);
    else fireOne(t, event, before);
  }
}

/* Applies an event to t, followed by the forced events that it causes. */
static void fireEvent(Trajectory *t, int event) {
  double before[DIM] = {0};
  t->status = ACTIVE, t->excess = 0;
  fireOne(t, event, before);
  fireForcedEvents(t, NO_EVENT, before);
}

static void fireInitialEvents(Trajectory *t) {
  double before[DIM];
  copyNumbers(before, t->x, DIM);
  fireForcedEvents(t, t->time == 0 ? AT_START : NO_EVENT, before);
}

/* Returns a bit for each forced event whose condition holds at x, but which does not fire there. */
static uint64_t findDisabledEvents(const double *x) {
  uint64_t events = 0;
  for (int event = 0; event < EVENT_COUNT; event++) {
    int isDisabled = isInShape(REGION_COUNT + event, x);
    for (int a = ACTION_COUNT - 1; a >= 0 && isDisabled; a -= 1 + ACTION_COUNT / 8) isDisabled = !isEnabled(x, actions + a * CONTROL_COUNT, event, 0);
    events |= (uint64_t)isDisabled << event;
  }
  return events;
}

static int isNegligible(const Trajectory *t, int event, double reward, double fraction) { return fabs(reward) <= fraction * t->discount * eventPayoffs[event]; }

/* Returns the contact axes to their values at the start of a step, if the event changes a continuous state. */
static void holdContact(Trajectory *t, int event, const double *start) {
  double next[DIM + 1];
  int isImpact = 0;
  evaluateEvent(event, t->x, t->u, next);
  for (int i = 0; i < DIM; i++) isImpact |= countValues(i) == 0 && next[i] != t->x[i];
  for (int i = 0; i < DIM; i++) {
    if (isImpact && contactAxes[event] >> i & 1) t->x[i] = start[i];
  }
}

/* Continues t beyond an accumulation of an event, by short steps that fire it at their ends. */
static void slideAlongEvent(Trajectory *t, int event, double endTime, int isAccumulating) {
  double maxStep = (endTime - t->time) / 8, rewardRate = 0, step = ZENO_STEP, start[DIM];
  for (int index = 0; t->time < endTime - 1e-6 * ZENO_STEP; step *= 2, index++) {
    double remaining = endTime - t->time;
    step = clampTo(minOf(minOf(step, maxStep), remaining / 2), ZENO_STEP, remaining);
    copyNumbers(start, t->x, DIM);
    advanceFlow(t, step, REGION_COUNT);
    if (t->status != ACTIVE || (event = findDueEvent(t, event, start)) == NO_EVENT) return;
    holdContact(t, event, start);
    double previousReward = t->reward;
    fireEvent(t, event);
    if (t->status != ACTIVE) return;
    double reward = t->reward - previousReward;
    if (index == 0 && !isNegligible(t, event, reward, VANISHING_PAYOFF)) {
      if (reward > 0 && isAccumulating) *t->hasFailed = 1;
      rewardRate = reward / t->discount / ZENO_STEP;
    }
    t->reward = previousReward + t->discount * rewardRate * step;
  }
}

/* Integrates t for a duration, or until it terminates, and fires the forced events on its way. */
static void advanceTrajectory(Trajectory *t, double duration) {
  double endTime = t->time + duration, minorReward = 0, previousTime = -INFINITY;
  int hasSlid = 0;
  if (HAS_FORCED_EVENTS) fireInitialEvents(t);
  advanceFlow(t, duration, REGION_COUNT + EVENT_COUNT);
  for (int count = 0, rapidCount = 0; HAS_FORCED_EVENTS && isAtEvent(t->status); count++) {
    int event = t->status - AT_EVENT;
    double previousReward = t->reward;
    if (t->time - previousTime > 4 * ZENO_STEP) rapidCount = 0;
    previousTime = t->time;
    fireEvent(t, event);
    if (t->status != ACTIVE) break;
    if (isNegligible(t, event, t->reward - previousReward, MINOR_PAYOFF)) minorReward += t->reward - previousReward;
    if (++rapidCount > MAX_RAPID_EVENTS || count >= MAX_LOCATED_EVENTS) {
      hasSlid = 1;
      slideAlongEvent(t, event, endTime, rapidCount > MAX_RAPID_EVENTS);
    }
    advanceFlow(t, endTime - t->time, REGION_COUNT + EVENT_COUNT);
  }
  if (hasSlid) t->reward -= minorReward;
}

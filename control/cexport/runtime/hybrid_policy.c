/* The policy with discrete states, events or discrete time, as in policy.go and confirm.go of control/hybrid. */

/* An option with its best controls. */
typedef struct {
  Choice choice;
  int event;
} Candidate;

/* Computes the stencil of x, and returns the duration of a step from there. */
static double loadPoint(const double *x, Stencil *s) {
  computePlainStencil(x, s);
  return HAS_DURATIONS ? maxOf(interpolateArray(s, durations), MIN_DURATION * (1 + 1e-9)) : 0;
}

static int canFire(int event, const double *x) { return allowsEvent(event, x) && findRegion(x) < 0 && (!IS_DISCRETE_TIME || getRemainingTime(x) > 0); }

/* Searches the option with an index, from the controls u. The continuation has the index 0. */
static Candidate searchOption(const double *x, double duration, int index, const double *u, int *hasFailed) {
  Option o = {x, duration, optionEvents[index], stageOffsets[index + 1], 0};
  Candidate c = {{{0}, -INFINITY}, o.event};
  o.hasFailed = hasFailed;
  copyNumbers(c.choice.u, u, CONTROL_COUNT);
  if (index == 0 || canFire(o.event, x)) searchStage(&o, stageOffsets[index], &c.choice);
  return c;
}

static int isClearlyBetter(double score, double other) { return score > other + 1e-12 * fabs(other) + 1e-9 * VARIATION; }

/* The states that a sequence of events has visited, the latest first. */
typedef struct Visit {
  const double *x;
  const struct Visit *previous;
} Visit;

static int isVisited(const Visit *visit, const double *x) {
  int isNear = 1;
  for (int i = 0; i < DIM; i++) isNear = isNear && fabs(subtractStates(i, visit->x[i], x[i])) <= (countValues(i) > 0 ? 0 : 1e-6 * getWidth(i));
  return isNear || (visit->previous && isVisited(visit->previous, x));
}

/* Returns the best option at the latest of visitCount states, by the score of an exact sequence of events that repeats no state. */
static Candidate findConfirmedEvent(const Visit *visit, int visitCount, int *hasFailed) {
  Candidate candidates[OPTION_COUNT];
  Stencil s;
  double duration = loadPoint(visit->x, &s);
  for (int index = 0; index < OPTION_COUNT; index++) candidates[index] = searchOption(visit->x, duration, index, neutralControls, hasFailed);
  for (Candidate best = candidates[0];;) {
    Candidate *highest = &candidates[OPTION_COUNT - 1];
    for (int index = OPTION_COUNT - 2; index > 0; index--) {
      if (candidates[index].choice.score >= highest->choice.score) highest = &candidates[index];
    }
    Candidate c = *highest;
    Trajectory t;
    if (!isClearlyBetter(c.choice.score, best.choice.score)) return best;
    highest->choice.score = -INFINITY;
    scoreEvent(visit->x, c.choice.u, c.event, &t, hasFailed);
    Visit next = {t.x, visit};
    if (t.discount > 0 && isVisited(visit, t.x)) continue;
    if (t.discount > 0 && visitCount <= MAX_LOOKAHEAD) c.choice.score = t.reward + findConfirmedEvent(&next, visitCount + 1, hasFailed).choice.score;
    if (isClearlyBetter(c.choice.score, best.choice.score)) best = c;
  }
}

static Candidate searchOptions(const double *x, double duration, int *hasFailed) {
  Candidate continuing = searchOption(x, duration, 0, neutralControls, hasFailed), firing = {{{0}, -INFINITY}, NO_EVENT};
  Visit start = {x, 0};
  Trajectory t;
  copyNumbers(firing.choice.u, neutralControls, CONTROL_COUNT);
  for (int index = 1; index < OPTION_COUNT; index++) {
    Candidate c = searchOption(x, duration, index, firing.choice.u, hasFailed);
    if (c.choice.score > firing.choice.score) firing = c;
  }
  if (OPTION_COUNT == 1 || firing.event == NO_EVENT || !isClearlyBetter(firing.choice.score, continuing.choice.score)) return continuing;
  if (isStoppingEvent[firing.event]) return firing;
  scoreEvent(x, firing.choice.u, firing.event, &t, hasFailed);
  if (!isInfeasible(&t) && t.reward < -CHEAP_EVENT_COST * VARIATION) return firing;
  return findConfirmedEvent(&start, 1, hasFailed);
}

/* Interpolates the controls of a stencil's vertices, and reports whether those agree. */
static int interpolateControls(const Stencil *s, double *u) {
  int heaviest = 0;
  for (int j = 0; j < STENCIL_SIZE; j++) {
    if (s->weights[j] > s->weights[heaviest]) heaviest = j;
    if (s->weights[j] > 0 && !isContinuingVertex[s->vertices[j]]) return 0;
  }
  for (int i = 0; i < CONTROL_COUNT; i++) {
    const double *column = vertexControls + (size_t)i * VERTEX_COUNT;
    double first = column[s->vertices[heaviest]], offset = 0, total = 0;
    for (int j = 0; j < STENCIL_SIZE; j++) {
      double difference = subtractControls(i, first, column[s->vertices[j]]);
      if (s->weights[j] > 0 && fabs(difference) > maxControlSpreads[i]) return 0;
      offset += s->weights[j] * difference, total += s->weights[j];
    }
    u[i] = isContinuousControl[i] ? projectControl(i, first + offset / total) : first;
  }
  return 1;
}

static void chooseControls(const double *x, double *u, int *hasFailed) {
  Stencil s;
  double duration = loadPoint(x, &s);
  if (interpolateControls(&s, u)) {
    Option o = {x, duration, NO_EVENT, stageOffsets[1], hasFailed};
    Choice choice = {{0}, 0};
    copyNumbers(choice.u, u, CONTROL_COUNT);
    if (HAS_CONSTRAINTS || IS_BOUNDED_AT_EXITS) searchStage(&o, o.endStage, &choice);
    if (!(choice.score < LEAST_ACCEPTED_SCORE)) return;
  }
  Candidate best = searchOptions(x, duration, hasFailed);
  for (int i = 0; i < CONTROL_COUNT; i++) u[i] = i == EVENT_CONTROL ? best.event + 1 : best.choice.u[i];
}

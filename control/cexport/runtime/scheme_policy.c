/* The greedy policy of the main solver, as in policy.go, continuous.go and game.go of control/scheme. */

#define CHOICE_ROW_COUNT (RESPONSE_COUNT * STEP_COUNT)
#define ROW_COUNT (CHOICE_COUNT * CHOICE_ROW_COUNT)

/* Sets the disturbances in u to those of a response. The samples come first; the tuned response leaves u as it is. */
static void applyResponse(int response, double *u) {
  for (int i = OWN_CONTROL_COUNT; i < CONTROL_COUNT && response < SAMPLED_RESPONSE_COUNT; i++) u[i] = getSample(1, response)[i];
}

/* Writes the rows of a choice, which has its tuned response, with every response. */
static void assembleResponses(const double *x, const double *choice, double fixedDuration, Row *rows, int *hasFailed) {
  for (int response = 0; response < RESPONSE_COUNT; response++) {
    double u[CONTROL_COUNT];
    copyNumbers(u, choice, CONTROL_COUNT);
    applyResponse(response, u);
    assembleRows(x, u, fixedDuration, rows + response * STEP_COUNT, hasFailed);
  }
}

/* Replaces *action by a terminal row that is worse only within its interpolation error, and reports whether it ends the run. */
static int preferTerminalAction(const Row *rows, int *action) {
  const Row *row = &rows[*action];
  float least = FLT_MAX, discount = 0;
  for (int j = 0; j < ROW_WIDTH; j++) {
    if (row->weights[j] > 0 && isFeasibleVertex(row->vertices[j])) least = (float)minOf(least, values[row->vertices[j]]), discount += row->weights[j];
  }
  float lowerBound = row->reward + discount * least;
  int isTerminal = discount == 0;
  for (int first = 0; first < ROW_COUNT; first += RESPONSE_COUNT) {
    float reward = INFINITY, weight = 0;
    for (int k = first; k < first + RESPONSE_COUNT; k++) reward = (float)minOf(reward, rows[k].reward), weight += sumWeights(&rows[k]);
    if (reward > lowerBound && weight == 0) *action = first, lowerBound = reward, isTerminal = 1;
  }
  return isTerminal;
}

/* Replaces the disturbances in u by the worst ones for its other controls. */
static void chooseResponse(const double *x, const Derivatives *derivatives, double *u, int *hasFailed) {
  const int isTuned = RESPONSE_COUNT > SAMPLED_RESPONSE_COUNT;
  double duration = INFINITY, input[CONTROL_COUNT];
  Row rows[CHOICE_ROW_COUNT];
  int worst = 0;
  float least = 0;
  if (isTuned) tuneResponse(x, derivatives, u);
  for (int response = 0; response < RESPONSE_COUNT; response++) {
    Characteristic c;
    copyNumbers(input, u, CONTROL_COUNT);
    applyResponse(response, input);
    startCharacteristic(&c, x, input, hasFailed);
    duration = minOf(duration, chooseDuration(&c, 0));
  }
  assembleResponses(x, u, duration, rows, hasFailed);
  for (int response = 0; response < RESPONSE_COUNT && HAS_MARGINS; response++) {
    float margin = computeRowMargin(&rows[response]);
    if (margin < least) worst = response, least = margin;
  }
  if (least == 0) {
    filterRows(rows, RESPONSE_COUNT, 0);
    for (int response = 1; response < RESPONSE_COUNT; response++) {
      if (computeQValue(&rows[response]) < computeQValue(&rows[worst])) worst = response;
    }
    if (isTuned && computeQValue(&rows[RESPONSE_COUNT - 1]) - computeQValue(&rows[worst]) <= derivatives->interpolationError) worst = RESPONSE_COUNT - 1;
  }
  applyResponse(worst, u);
}

/* The bounds that the filters of one state apply, and the least Q-value of an acceptable control. */
typedef struct { float marginLimit, violationBound; double minValue; } Limits;

/* Replaces u by the first acceptable control on the segment from the optimized one to u. rows are those of the optimized one. */
static void refineControls(const double *x, const Derivatives *derivatives, const double *optimum, Limits limits, Row *rows, double *u, int *hasFailed) {
  for (double fraction = 0; fraction < 1; fraction = maxOf(2 * fraction, 1.0 / 64)) {
    double trial[CONTROL_COUNT];
    int action;
    copyNumbers(trial, optimum, CONTROL_COUNT);
    if (fraction > 0) {
      for (int i = 0; i < CONTROL_COUNT; i++) trial[i] = isContinuousControl[i] ? projectControl(i, optimum[i] + fraction * subtractControls(i, optimum[i], u[i])) : u[i];
      if (RESPONSE_COUNT > SAMPLED_RESPONSE_COUNT) tuneResponse(x, derivatives, trial);
      assembleResponses(x, trial, 0, rows, hasFailed);
      filterRows(rows, CHOICE_ROW_COUNT, limits.marginLimit);
      removeViolatingRows(rows, CHOICE_ROW_COUNT, limits.violationBound);
    }
    if (findMaximin(rows, CHOICE_ROW_COUNT, computeQValue, &action) + 1e-20f - 1e-20f < limits.minValue) continue;
    copyNumbers(u, trial, CONTROL_COUNT);
    return;
  }
}

static void chooseControls(const double *x, double *u, int *hasFailed) {
  Derivatives derivatives = {{0}, {{0}}, 0};
  Search search = makeSearch(x, &derivatives, 0, 2 * PERIOD);
  Trial choices[CHOICE_COUNT];
  Row rows[ROW_COUNT];
  Limits limits = {0, POLICY_VIOLATION_BOUND, 0};
  int action;
  if (HAS_CONTINUOUS_CONTROLS) differentiateReward(x, &derivatives), maximizeHamiltonian(&search);
  for (int index = 0; index < CHOICE_COUNT; index++) {
    Trial *choice = &choices[index];
    copyNumbers(choice->u, index < SAMPLE_COUNT ? getSample(0, index) : search.best.u, CONTROL_COUNT);
    if (HAS_CONTINUOUS_CONTROLS && HAS_CONSTRAINTS && index < SAMPLE_COUNT) projectTrial(&search, choice);
    if (HAS_CONTINUOUS_CONTROLS && HAS_OPPONENT && index < SAMPLE_COUNT) tuneResponse(x, &derivatives, choice->u);
    assembleResponses(x, choice->u, 0, rows + index * CHOICE_ROW_COUNT, hasFailed);
  }
  if (HAS_MARGINS) limits.marginLimit = findMaximin(rows, ROW_COUNT, computeRowMargin, &action);
  filterRows(rows, ROW_COUNT, limits.marginLimit);
  if (TERMINAL_COUNT > 0) limits.violationBound = (float)maxOf(limits.violationBound, limits.violationBound / 100 - findMaximin(rows, ROW_COUNT, scoreViolation, &action));
  removeViolatingRows(rows, ROW_COUNT, limits.violationBound);
  limits.minValue = (findMaximin(rows, ROW_COUNT, computeQValue, &action) + 1e-20f - 1e-20f) - derivatives.interpolationError;
  int isTerminal = !HAS_HORIZON && NOISE_RANK == 0 && action >= 0 && preferTerminalAction(rows, &action);
  if (action < 0) action = 0;
  copyNumbers(u, choices[action / CHOICE_ROW_COUNT].u, CONTROL_COUNT);
  applyResponse(action / STEP_COUNT % RESPONSE_COUNT, u);
  if (CHOICE_COUNT > SAMPLE_COUNT && !isTerminal) refineControls(x, &derivatives, search.best.u, limits, rows + ROW_COUNT - CHOICE_ROW_COUNT, u, hasFailed);
  if (HAS_OPPONENT) chooseResponse(x, &derivatives, u, hasFailed);
}

/* Replaces the own controls of u by the nearest that the ranges and the listed values allow. */
static void saturateControls(double *u) {
  const double *nearest = actions;
  double least = INFINITY;
  for (const double *action = actions; action < actions + ACTION_COUNT * CONTROL_COUNT; action += CONTROL_COUNT) {
    double distance = 0;
    for (int i = 0; i < OWN_CONTROL_COUNT; i++) distance += isContinuousControl[i] ? 0 : action[i] * (action[i] - 2 * u[i]);
    if (distance < least) nearest = action, least = distance;
  }
  for (int i = 0; i < CONTROL_COUNT; i++) u[i] = i < OWN_CONTROL_COUNT && isContinuousControl[i] ? projectControl(i, u[i]) : nearest[i];
}

int NAME_filter(const double *state, double *control, int *filtered) {
  double x[DIM], u[CONTROL_COUNT] = {0}, proposed[CONTROL_COUNT];
  int hasFailed = 0, isChanged = 0;
  if (filtered) *filtered = 0;
  for (int j = 0; j < OUTPUT_COUNT; j++) {
    if (outputControls[j] < OWN_CONTROL_COUNT && !isfinite(u[outputControls[j]] = control[j])) return INVALID_STATE;
  }
  if (!validateState(state, x)) return INVALID_STATE;
  saturateControls(u);
  copyNumbers(proposed, u, CONTROL_COUNT);
  filterControls(x, u, &hasFailed);
  if (hasFailed) return FAILED_FORMULA;
  for (int j = 0; j < OUTPUT_COUNT; j++) {
    int i = outputControls[j];
    if (i < OWN_CONTROL_COUNT) control[j] = u[i], isChanged |= u[i] != proposed[i];
  }
  if (filtered) *filtered = isChanged;
  return isfinite(computeValue(x)) ? SUCCEEDED : INFEASIBLE_STATE;
}

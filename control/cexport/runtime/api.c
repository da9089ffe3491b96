double NAME_value(const double *state) {
  double x[DIM];
  return validateState(state, x) ? computeValue(x) : (double)NAN;
}

int NAME_policy(const double *state, double *control) {
  double x[DIM], u[CONTROL_COUNT] = {0};
  int hasFailed = 0;
  if (!validateState(state, x)) return INVALID_STATE;
  chooseControls(x, u, &hasFailed);
  for (int j = 0; j < OUTPUT_COUNT && !hasFailed; j++) control[j] = u[outputControls[j]];
  return hasFailed ? FAILED_FORMULA : isfinite(computeValue(x)) ? SUCCEEDED : INFEASIBLE_STATE;
}

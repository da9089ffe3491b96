/* The correction that runs apply with noise and constraints, as in sim/guard.go. */

/* Reports whether a period under u breaks no constraint, after a large increment of any one source of noise and under any sampled response. */
static int withstandsNoise(const double *x, const double *u, int *hasFailed) {
  double duration = minOf(PERIOD, getRemainingTime(x));
  for (int trial = 0; trial < 2 * SOURCE_COUNT * SAMPLED_RESPONSE_COUNT; trial++) {
    int source = trial / 2 % SOURCE_COUNT, response = trial / (2 * SOURCE_COUNT);
    Trajectory t = makeTrajectory(x, u, hasFailed);
    Diffusion increments;
    for (int i = OWN_CONTROL_COUNT; i < CONTROL_COUNT; i++) t.u[i] = actions[response * CONTROL_COUNT + i];
    startTrajectory(&t);
    computeDiffusion(&t, &increments);
    for (int i = 0; i < DIM; i++) {
      double *increment = &increments.entries[i * SOURCE_COUNT + source];
      *increment *= (1 - trial % 2 * 2) * GUARD_DEVIATIONS * sqrt(duration * NOISE_RANK);
      if (edges[2 * i] == EDGE_CLAMP) *increment = maxOf(*increment, stateLo[i] - t.x[i]);
      if (edges[2 * i + 1] == EDGE_CLAMP) *increment = minOf(*increment, stateHi[i] - t.x[i]);
    }
    applyIncrement(&t, &increments, source, 1);
    advanceTrajectory(&t, duration);
    if (isInfeasible(&t) || t.status == AT_CONSTRAINT) return 0;
  }
  return 1;
}

/* Replaces u by the nearest control that withstands the noise, if there is one. */
static void filterControls(const double *x, double *u, int *hasFailed) {
  double unsafe[CONTROL_COUNT], trial[CONTROL_COUNT], least = INFINITY;
  if (withstandsNoise(x, u, hasFailed)) return;
  copyNumbers(unsafe, u, CONTROL_COUNT);
  for (int index = 0; index < CANDIDATE_COUNT; index++) {
    const double *candidate = guardCandidates + index * CONTROL_COUNT;
    double distance = 0;
    for (int i = 0; i < OWN_CONTROL_COUNT; i++) distance += fabs(subtractControls(i, unsafe[i], candidate[i])) / controlSpans[i];
    if (distance < least && withstandsNoise(x, candidate, hasFailed)) least = distance, copyNumbers(u, candidate, CONTROL_COUNT);
  }
  for (int step = 0; step < GUARD_BISECTIONS && HAS_CONTINUOUS_CONTROLS; step++) {
    for (int i = 0; i < CONTROL_COUNT; i++) trial[i] = isContinuousControl[i] ? projectControl(i, u[i] + subtractControls(i, u[i], unsafe[i]) / 2) : u[i];
    copyNumbers(withstandsNoise(x, trial, hasFailed) ? u : unsafe, trial, CONTROL_COUNT);
  }
}

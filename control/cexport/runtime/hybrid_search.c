/* The search for the best controls of an option, as in search.go and linesearch.go of control/hybrid. */

typedef struct { double u[CONTROL_COUNT], score; } Choice;

/* An option at a state: the continuation, whose event is NO_EVENT, or an optional event. Its stages end before endStage. */
typedef struct {
  const double *x;
  double duration;
  int event, endStage;
  int *hasFailed;
} Option;

typedef struct { double u, score; } Sample;

/* A maximization over one control, by parabolas and golden sections. */
typedef struct {
  Sample points[3]; /* the best so far, the best first */
  int count, stepCount, isClosed[2], isBlocked[2], isPolished;
  double width, bounds[2], steps[2];
} LineSearch;

static LineSearch beginLineSearch(int i, Sample guess) {
  double width = controlHi[i] - controlLo[i];
  LineSearch s = {{guess, {0, 0}, {0, 0}}, 1, 0, {0, 0}, {0, 0}, 0, width, {controlLo[i], controlHi[i]}, {INFINITY, INFINITY}};
  if (isPeriodicControl[i]) s.bounds[0] = guess.u - width / 2, s.bounds[1] = guess.u + width / 2;
  return s;
}

static void observeSample(LineSearch *s, Sample t) {
  Sample best = s->points[0], worse = t.score > best.score ? best : t, better = t.score > best.score ? t : best;
  int side = worse.u > better.u, index = s->count < 2 ? s->count : 2;
  s->bounds[side] = worse.u, s->isClosed[side] = 1;
  s->isBlocked[side] = worse.score < MIN_FEASIBLE_SCORE && better.score > MIN_FEASIBLE_SCORE;
  if (s->count == 3 && t.score <= s->points[2].score && fabs(t.u - best.u) >= fabs(s->points[2].u - best.u)) return;
  for (; index > 0 && t.score > s->points[index - 1].score; index--) s->points[index] = s->points[index - 1];
  s->points[index] = t, s->count += s->count < 3;
}

static double findVertex(const LineSearch *s) {
  Sample a = s->points[0], b = s->points[1], c = s->points[2];
  double slope = (b.score - a.score) / (b.u - a.u), curvature = ((c.score - a.score) / (c.u - a.u) - slope) / (c.u - b.u);
  if (s->count < 3 || !(curvature < 0) || maxOf(fabs(a.score), fabs(c.score)) > -MIN_FEASIBLE_SCORE) return NAN;
  return (a.u + b.u) / 2 - slope / (2 * curvature);
}

/* Proposes the vertex of the parabola through samples that are all near the maximum, once. */
static int proposeLast(LineSearch *s, double tolerance, double *u) {
  *u = findVertex(s);
  return !s->isPolished++ && *u > s->bounds[0] && *u < s->bounds[1] && fabs(*u - s->points[0].u) > tolerance / 20;
}

/* Sets *u to the next value to try, or returns 0 if the search has converged. */
static int proposeSample(LineSearch *s, double *u) {
  double x = s->points[0].u, tolerance = CONTROL_TOLERANCE * minOf(s->width, maxOf(fabs(x), s->width / 500));
  double gaps[2] = {x - s->bounds[0], s->bounds[1] - x}, span = 0, step = findVertex(s) - x, target = x + step;
  for (int side = 0; side < 2; side++) {
    if ((s->isClosed[side] && gaps[side] <= 4.5 * tolerance) || gaps[side] <= 0) gaps[side] = 0;
  }
  int isFlat = s->count == 3 && s->points[0].score == s->points[2].score && s->points[0].score > MIN_FEASIBLE_SCORE, side = gaps[1] > gaps[0];
  int isExhausted = ++s->stepCount > MAX_LINE_STEPS;
  for (int end = 0; end < 2 && !isExhausted && gaps[0] == 0 && gaps[1] == 0; end++) {
    *u = (x + s->bounds[end]) / 2;
    if (s->isBlocked[end] && fabs(s->bounds[end] - x) > tolerance / 30) return 1;
  }
  if (gaps[0] == 0 && gaps[1] == 0) return proposeLast(s, tolerance, u);
  if (s->isPolished || isExhausted || isFlat) return 0;
  double direction = 2 * side - 1;
  for (int j = 1; j < 3 && j < s->count; j++) span = maxOf(span, fabs(s->points[j].u - x));
  if (s->count == 1 || (s->count == 2 && span <= 4.5 * tolerance) || (minOf(gaps[0], gaps[1]) == 0 && !s->isClosed[1 - side] && s->stepCount == 1)) {
    step = direction * 4 * tolerance;
  } else if (fabs(step) < tolerance) {
    if (span <= 24 * tolerance) return proposeLast(s, tolerance, u);
    step = direction * 4 * tolerance;
  } else if ((target < x && !s->isClosed[0] && gaps[0] > 0) || (target > x && !s->isClosed[1] && gaps[1] > 0)) {
    step = clampTo(step, -64 * span, 64 * span);
  } else if (!(target > x - gaps[0] && target < x + gaps[1] && fabs(step) < s->steps[1] / 2)) {
    step = s->isClosed[side] ? direction * 0.382 * gaps[side] : direction * 8 * span;
  }
  s->steps[1] = s->steps[0], s->steps[0] = fabs(step);
  *u = clampTo(x + step, s->bounds[0], s->bounds[1]);
  return 1;
}

/* Returns the index of the highest local maximum for the rank 0, of the second for 1, or -1 if there is none. */
static int findPeak(const double *scores, int count, int rank) {
  int highest = 0, second = -1;
  double level = MIN_FEASIBLE_SCORE;
  for (int index = 1; index < count; index++) {
    if (scores[index] > scores[highest]) highest = index;
  }
  for (int index = 0; index < count; index++) {
    double score = scores[index];
    int isPeak = (index == 0 || score > scores[index - 1]) && (index == count - 1 || score >= scores[index + 1]);
    if (index != highest && score > level && fabs(score) < -MIN_FEASIBLE_SCORE && isPeak) second = index, level = score;
  }
  return rank == 0 ? highest : second;
}

static void searchStage(const Option *o, int stage, Choice *choice);

/* Scores base with the control of a stage at u, keeps that in *best if it is better, and returns the score that the stage's player maximizes. */
static double tryControl(const Option *o, int stage, Choice base, double u, Choice *best) {
  int i = stageControls[stage];
  base.u[i] = projectControl(i, u);
  searchStage(o, stage + 1, &base);
  if (stageSigns[stage] * base.score > stageSigns[stage] * best->score) *best = base;
  return stageSigns[stage] * base.score;
}

/* Scans the range of a stage's control, and improves the two best local maxima. */
static void searchRange(const Option *o, int stage, Choice *best) {
  int i = stageControls[stage], count = scanCounts[stage];
  double scores[MAX_SCAN_COUNT] = {0}, levels[MAX_SCAN_COUNT] = {0};
  searchStage(o, stage + 1, best);
  Choice base = *best;
  Sample guess = {base.u[i], stageSigns[stage] * base.score};
  for (int index = 0; index < count; index++) {
    levels[index] = minOf(controlLo[i] + (controlHi[i] - controlLo[i]) / (count - 1) * index, controlHi[i]);
    scores[index] = tryControl(o, stage, base, levels[index], best);
  }
  for (int rank = 0, peak; rank < 2 && (peak = findPeak(scores, count, rank)) >= 0; rank++) {
    Sample next = {levels[peak], scores[peak]};
    LineSearch line = beginLineSearch(i, next);
    for (int index = peak - 1; index <= peak + 1; index += 2) {
      if (index >= 0 && index < count) next.u = levels[index], next.score = scores[index], observeSample(&line, next);
    }
    if (guess.u > line.bounds[0] && guess.u < line.bounds[1] && guess.u != levels[peak]) observeSample(&line, guess);
    while (proposeSample(&line, &next.u)) next.score = tryControl(o, stage, *best, next.u, best), observeSample(&line, next);
  }
}

/* Sets the controls of an option's stages from this one on to the best ones, and the score. */
static void searchStage(const Option *o, int stage, Choice *choice) {
  if (STAGE_COUNT == 0 || stage >= STAGE_COUNT || stage >= o->endStage) {
    Trajectory t;
    int isEvent = OPTION_COUNT > 1 && o->event != NO_EVENT;
    choice->score = isEvent ? scoreEvent(o->x, choice->u, o->event, &t, o->hasFailed) : scoreContinuation(o->x, choice->u, o->duration, o->hasFailed);
    return;
  }
  if (HAS_CONTINUOUS_CONTROLS && scanCounts[stage] > 0) {
    searchRange(o, stage, choice);
    return;
  }
  Choice base = *choice;
  for (int first = vectorOffsets[stage], index = first; index < (int)vectorOffsets[stage + 1]; index++) {
    Choice trial = base;
    for (int i = 0; i < CONTROL_COUNT; i++) { /* a vector has NaN for the controls of other stages */
      if (!isnan(vectors[index * CONTROL_COUNT + i])) trial.u[i] = vectors[index * CONTROL_COUNT + i];
    }
    searchStage(o, stage + 1, &trial);
    if (index == first || stageSigns[stage] * trial.score > stageSigns[stage] * choice->score) *choice = trial;
  }
}

/* Narrow features of the formulas, which shorten steps, as in sim/limiter.go and sim/ridges.go. */

/* A box of the states, then the controls. */
typedef struct { double lo[DIM + CONTROL_COUNT], hi[DIM + CONTROL_COUNT]; } InputBox;

/* Returns a box with the controls u, or with their whole ranges if u is null. */
static InputBox makeInputBox(const double *u) {
  InputBox box = {{0}, {0}};
  copyNumbers(box.lo + DIM, u ? u : controlLo, CONTROL_COUNT);
  copyNumbers(box.hi + DIM, u ? u : controlHi, CONTROL_COUNT);
  return box;
}

static double measureVariation(int feature, const InputBox *box) {
  if (!intersectsBox(featureBounds + 2 * DIM * feature, box->lo, box->hi)) return 0;
  Interval range = encloseFeature(feature, box->lo, box->hi);
  return clampTo((range.hi - range.lo) / featureHeights[feature], 0, 1);
}

static double measureSpan(int feature, const InputBox *box) {
  double span = 0;
  for (int i = 0; i < DIM; i++) span = maxOf(span, (box->hi[i] - box->lo[i]) / featureWidths[DIM * feature + i]);
  return span;
}

static double computeFeatureError(const Path *p, int feature, double fraction, InputBox *box) {
  enclosePath(p, 0, fraction, box->lo, box->hi);
  double span = measureSpan(feature, box);
  if (span <= MAX_JUMP_SPAN || (span <= MAX_SMOOTH_SPAN && !isJumpFeature[feature])) return 0;
  double variation = measureVariation(feature, box);
  if (!isJumpFeature[feature]) return variation * span * span / (MAX_SMOOTH_SPAN * MAX_SMOOTH_SPAN);
  return variation >= MIN_JUMP_VARIATION ? span / MAX_JUMP_SPAN : variation * span / MAX_EDGE_SPAN;
}

static int isNearFeature(const Path *p, int feature) { return !isTerminalFeature[feature] && intersectsBox(featureBounds + 2 * DIM * feature, p->lo, p->hi); }

/* Returns the fraction of a step under the controls u that resolves every feature. */
static double limitStep(const Path *p, const double *u) {
  InputBox box = makeInputBox(u);
  double fraction = 1;
  for (int feature = 0; feature < FEATURE_COUNT; feature++) {
    if (!isNearFeature(p, feature) || !(computeFeatureError(p, feature, fraction, &box) > 2)) continue;
    double resolution = fraction * MAX_JUMP_SPAN / 2 / measureSpan(feature, &box), resolved = 0;
    for (int j = 0; j < 60; j++) {
      double middle = (resolved + fraction) / 2;
      if (computeFeatureError(p, feature, middle, &box) > 1) fraction = middle;
      else resolved = middle;
      if (resolved > 0 && (fraction - resolved < resolution || (!isJumpFeature[feature] && fraction < 1.3 * resolved))) {
        fraction = resolved;
        break;
      }
    }
  }
  return fraction;
}

static int isCrossingJump(const Path *p, const double *u) {
  InputBox box = makeInputBox(u);
  for (int feature = 0; feature < FEATURE_COUNT; feature++) {
    if (!isJumpFeature[feature] || !isNearFeature(p, feature)) continue;
    enclosePath(p, 0, 1, box.lo, box.hi);
    if (measureSpan(feature, &box) <= 2 * MAX_JUMP_SPAN && measureVariation(feature, &box) >= MIN_JUMP_VARIATION) return 1;
  }
  return 0;
}

static int isOnFeature(int feature, const double *x) {
  InputBox box = makeInputBox(0);
  for (int i = 0; i < DIM; i++) {
    double radius = minOf(featureWidths[DIM * feature + i] / 2, getWidth(i) / 64);
    box.lo[i] = x[i] - radius, box.hi[i] = x[i] + radius;
  }
  return measureVariation(feature, &box) > MIN_FLANK_VARIATION;
}

static double computeFeatureExitTime(const Trajectory *t) {
  for (int feature = 0; feature < FEATURE_COUNT; feature++) {
    double widthsPerTime = 0;
    for (int i = 0; i < DIM; i++) widthsPerTime = maxOf(widthsPerTime, fabs(t->rate[i]) / featureWidths[DIM * feature + i]);
    if (isFixedFeature[feature] && widthsPerTime > 0 && isOnFeature(feature, t->x)) return 1 / widthsPerTime;
  }
  return 0;
}

static Interval encloseAlongPath(const Path *p, int feature, double a, double b, InputBox *box) {
  enclosePath(p, a, b, box->lo, box->hi);
  return encloseFeature(feature, box->lo, box->hi);
}

static int leavesBand(const Path *p, int feature, Interval band, double a, double b, InputBox *box) {
  double middle = (a + b) / 2;
  Interval range = encloseAlongPath(p, feature, a, b, box);
  if (!(range.lo < band.lo || range.hi > band.hi)) return 0;
  if (!(measureSpan(feature, box) <= 0.5 || b - a < MIN_INTERVAL)) return leavesBand(p, feature, band, a, middle, box) || leavesBand(p, feature, band, middle, b, box);
  range = encloseAlongPath(p, feature, middle, middle, box);
  return range.lo < band.lo || range.hi > band.hi;
}

/* Reports whether the segment from a to b passes over a feature of the dynamics, or ends on one. */
static int crossesFeature(const double *a, const double *b) {
  InputBox box = makeInputBox(0);
  Path p;
  loadSegment(&p, a, b);
  for (int feature = 0; feature < FEATURE_COUNT; feature++) {
    if (!isFixedFeature[feature]) continue;
    Interval first = encloseAlongPath(&p, feature, 0, 0, &box), band = joinIntervals(first, encloseAlongPath(&p, feature, 1, 1, &box));
    double tolerance = 2 * MIN_FLANK_VARIATION * featureHeights[feature];
    if (isOnFeature(feature, b) || leavesBand(&p, feature, makeInterval(band.lo - tolerance, band.hi + tolerance, 0), 0, 1, &box)) return 1;
  }
  return 0;
}

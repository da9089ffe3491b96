package study

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control/team"
	"bellmesh/control/team/dpomdp"
	"bellmesh/internal/par"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

// teamStudy compares the three methods of viz team on Dec-Tiger, with its size parameters.
type teamStudy struct {
	episodeCount          int // of one training
	rehearsalEpisodeCount int // of these, in RLaR's first phase
	checkpointCount       int
	dpi                   int
}

var fullTeam = teamStudy{episodeCount: 100_000, rehearsalEpisodeCount: 1000, checkpointCount: 45, dpi: 300}

var teamParameters = []parameter{
	{name: "horizon", description: "the steps in an episode", defaultValue: 4, lower: 2, upper: 6, isInteger: true},
	{name: "seeds", description: "the trainings by each method", defaultValue: 40, lower: 1, upper: 1000, isInteger: true},
}

// tigerOptima are the published values of Dec-Tiger, by horizon.
var tigerOptima = map[int]float64{2: -4, 3: 5.190812, 4: 4.802755, 5: 7.026451, 6: 10.381625}

var teamTitles = map[string]string{team.RLaR: "RLaR", team.COMA: "COMA", team.QLearning: "Q-learning"}

const (
	teamFigure              = "team.png"
	firstCheckpointEpisodes = 100 // episodes at the first checkpoint; the others follow in geometric steps
)

// teamResults holds the study's measurements.
type teamResults struct {
	teamStudy
	horizon int
	methods map[string]teamCurves
}

// teamCurves are one method's trainings.
type teamCurves struct {
	episodes []int               // at each checkpoint, including the rehearsal phase
	bySeed   [][]team.Checkpoint // and by checkpoint
}

func (study teamStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(teamFigure); err != nil {
		return nil, err
	}
	m, err := dpomdp.Read(ctx, "Dec-Tiger", strings.NewReader(dpomdp.DecTiger))
	if err != nil {
		return nil, err
	}
	r := &teamResults{study, int(s.parameterValues["horizon"]), map[string]teamCurves{}}
	for _, method := range team.Methods() {
		curves := teamCurves{bySeed: make([][]team.Checkpoint, int(s.parameterValues["seeds"]))}
		s.logProgress("%d trainings by %s", len(curves.bySeed), method)
		o := team.Options{Horizon: r.horizon, Method: method, Restarts: 1, Workers: 1}
		if method == team.RLaR {
			o.Rehearsal = study.rehearsalEpisodeCount
		}
		o.Episodes = study.episodeCount - o.Rehearsal
		for i := range study.checkpointCount + 1 {
			episodeCount := int(math.Round(firstCheckpointEpisodes * math.Pow(float64(study.episodeCount)/firstCheckpointEpisodes, float64(i)/float64(study.checkpointCount))))
			if episodeCount > o.Rehearsal {
				o.Checkpoints = append(o.Checkpoints, episodeCount-o.Rehearsal)
				curves.episodes = append(curves.episodes, episodeCount)
			}
		}
		err := par.TryFor(ctx, 0, len(curves.bySeed), func(_, seed int) error {
			o := o
			o.Seed = uint64(seed)
			result, err := team.Learn(ctx, m, o)
			if err == nil {
				curves.bySeed[seed] = result.Curves[0]
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		r.methods[method] = curves
	}
	if err := s.writeFigure(ctx, teamFigure, study.dpi, r.buildPanels()...); err != nil {
		return nil, err
	}
	return r.buildReport(), nil
}

// teamMetric selects a field of a checkpoint.
type teamMetric func(team.Checkpoint) float64

func getTeamValue(c team.Checkpoint) float64               { return c.Value }
func getVarianceWithBaseline(c team.Checkpoint) float64    { return c.Variance.WithBaseline }
func getVarianceWithoutBaseline(c team.Checkpoint) float64 { return c.Variance.WithoutBaseline }

// collectSorted returns the sorted values of a metric at one checkpoint, over the seeds.
func (c teamCurves) collectSorted(checkpoint int, metric teamMetric) (values []float64) {
	for _, curve := range c.bySeed {
		values = append(values, metric(curve[checkpoint]))
	}
	slices.Sort(values)
	return values
}

func (c teamCurves) computeMedian(checkpoint int, metric teamMetric) float64 {
	return stat.Quantile(0.5, stat.Empirical, c.collectSorted(checkpoint, metric), nil)
}

// buildMedianSeries plots the median of a metric.
func (c teamCurves) buildMedianSeries(name string, color int, metric teamMetric) render.Series {
	line := render.Series{Name: name, Color: render.RunColor(color), Marker: render.NoMarker}
	for i, episodes := range c.episodes {
		line.Points = append(line.Points, render.Pt(float64(episodes), c.computeMedian(i, metric)))
	}
	return line
}

func (r *teamResults) buildPanels() (panels []figure.Panel) {
	x := render.Axis{Label: "episodes", Log: true, Range: sim.Interval{Lo: firstCheckpointEpisodes, Hi: float64(r.episodeCount)}}
	optimum := tigerOptima[r.horizon]
	for i, method := range team.Methods() {
		curves := r.methods[method]
		line := curves.buildMedianSeries(teamTitles[method], i, getTeamValue)
		for _, curve := range curves.bySeed {
			singleSeed := teamCurves{curves.episodes, [][]team.Checkpoint{curve}}
			line.SamplePaths = append(line.SamplePaths, singleSeed.buildMedianSeries("", i, getTeamValue).Points)
		}
		level := newHorizontalLine("optimum", render.Pt(firstCheckpointEpisodes, optimum))
		y := render.Axis{Label: "exact value", Range: sim.Interval{Lo: optimum - 30, Hi: optimum + 2}}
		panels = append(panels, figure.Panel{Title: teamTitles[method] + ": seeds and their median", Charts: []render.Chart{{X: x, Y: y, Series: []render.Series{line, level}}}})
	}
	coma := r.methods[team.COMA]
	chart := render.Chart{X: x, Series: []render.Series{coma.buildMedianSeries(teamTitles[team.COMA], 1, getVarianceWithBaseline), coma.buildMedianSeries("COMA without its baseline", 3, getVarianceWithoutBaseline)}}
	chart.Y = render.NewLogAxis("variance", collectYValues(chart.Series))
	return append(panels, newChartPanel("COMA's gradient from one episode", chart))
}

func (r *teamResults) buildReport() *Report {
	w := newTextTable()
	optimum := tigerOptima[r.horizon]
	coma := r.methods[team.COMA]
	numbers := map[string]float64{"optimum": optimum, "seeds": float64(len(coma.bySeed))}
	fmt.Fprintf(w, "Dec-Tiger at horizon %d, whose optimum is %v: exact values after %d episodes, over %d seeds\n", r.horizon, optimum, r.episodeCount, len(coma.bySeed))
	fmt.Fprintln(w, "method\tbest\tmedian\tworst\toptimal seeds")
	for _, method := range team.Methods() {
		curves := r.methods[method]
		last := len(curves.episodes) - 1
		values := curves.collectSorted(last, getTeamValue)
		median := curves.computeMedian(last, getTeamValue)
		best := values[len(values)-1]
		worst := values[0]
		optimal := len(slices.DeleteFunc(values, func(v float64) bool { return math.Abs(v-optimum) > 1e-6 }))
		fmt.Fprintf(w, "%s\t%.6f\t%.3f\t%.3f\t%d\n", method, best, median, worst, optimal)
		for name, x := range map[string]float64{"best": best, "median": median, "worst": worst, "optimal": float64(optimal)} {
			numbers[strings.ReplaceAll(method, "-", "_")+"_"+name] = x
		}
	}
	fmt.Fprintln(w, "\nVariance of COMA's gradient from one episode: median over the seeds\nepisodes\twith the baseline\twithout\tratio")
	for _, i := range []int{0, r.checkpointCount / 3, 2 * r.checkpointCount / 3, r.checkpointCount} {
		with := coma.computeMedian(i, getVarianceWithBaseline)
		without := coma.computeMedian(i, getVarianceWithoutBaseline)
		fmt.Fprintf(w, "%d\t%.0f\t%.0f\t%.1f\n", coma.episodes[i], with, without, without/with)
		key := fmt.Sprintf("variance_%d", coma.episodes[i])
		numbers[key+"_with"] = with
		numbers[key+"_without"] = without
	}
	return &Report{Table: w.String(), Numbers: deleteNonFinite(numbers)}
}

package study

import (
	"testing"
)

func TestTeam(t *testing.T) {
	s := mustSucceed(Find("team"))
	directory := t.TempDir()
	s.run = teamStudy{episodeCount: 20_000, rehearsalEpisodeCount: 2000, checkpointCount: 10, dpi: 72}.run
	report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory, Set: map[string]float64{"horizon": 3, "seeds": 4}}))
	n := report.Numbers
	if !(n["rlar_optimal"] >= 1) || !(n["coma_optimal"] >= 1) || !(n["q_learning_best"] <= n["optimum"]+1e-6) || !(0 < n["variance_100_with"] && n["variance_100_with"] < n["variance_100_without"]) {
		t.Error(report.Table)
	}
	checkFigure(t, directory, teamFigure)
}

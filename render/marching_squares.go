package render

// maskedClass is the class of a node near which no boundary is traced.
const maskedClass = -1

// traceBoundaries traces the boundaries between the classes of a grid with columnCount columns, by
// marching squares, in grid coordinates. A boundary crosses the edge from node a to node b at the
// fraction crossing(a, b). Polylines end at junctions; a closed one repeats its first point. isSeparated,
// if not nil, replaces the comparison of classes in deciding whether a boundary passes between two nodes.
func traceBoundaries(classes []int32, columnCount int, isSeparated func(a, b int) bool, crossing func(a, b int) float64) [][]Point {
	if isSeparated == nil {
		isSeparated = func(a, b int) bool { return classes[a] != classes[b] }
	}
	type vertex struct {
		position  Point
		neighbors []int
	}
	var vertices []vertex
	vertexByEdge := map[int]int{} // keyed by 2·node for the edge to its right, and 2·node + 1 for the edge above it
	findOrAddVertex := func(a, b int) int {
		key := 2 * a
		step := Point{X: 1}
		if b != a+1 {
			key = 2*a + 1
			step = Point{Y: 1}
		}
		if _, ok := vertexByEdge[key]; !ok {
			vertexByEdge[key] = len(vertices)
			vertices = append(vertices, vertex{position: Point{float64(a % columnCount), float64(a / columnCount)}.Add(step.Mul(crossing(a, b)))})
		}
		return vertexByEdge[key]
	}
	connect := func(a, b int) {
		vertices[a].neighbors = append(vertices[a].neighbors, b)
		vertices[b].neighbors = append(vertices[b].neighbors, a)
	}
	for k := 0; k+columnCount+1 < len(classes); k++ {
		a := classes[k]
		b := classes[k+1]
		c := classes[k+columnCount]
		d := classes[k+columnCount+1]
		if a == b && a == c && a == d || k%columnCount == columnCount-1 || min(a, b, c, d) == maskedClass {
			continue
		}
		crossed := make([]int, 0, 4)
		for _, edge := range [4][2]int{{k, k + 1}, {k, k + columnCount}, {k + 1, k + columnCount + 1}, {k + columnCount, k + columnCount + 1}} {
			if isSeparated(edge[0], edge[1]) {
				crossed = append(crossed, findOrAddVertex(edge[0], edge[1]))
			}
		}
		switch {
		case len(crossed) == 0:
		case len(crossed) == 2:
			connect(crossed[0], crossed[1])
		case len(crossed) == 4 && !isSeparated(k+1, k+columnCount): // a saddle: cut off the other two corners
			connect(crossed[0], crossed[1])
			connect(crossed[2], crossed[3])
		case len(crossed) == 4 && !isSeparated(k, k+columnCount+1):
			connect(crossed[0], crossed[2])
			connect(crossed[1], crossed[3])
		default:
			vertices = append(vertices, vertex{position: Point{float64(k%columnCount) + 0.5, float64(k/columnCount) + 0.5}})
			for _, j := range crossed {
				connect(j, len(vertices)-1)
			}
		}
	}

	var lines [][]Point
	visited := make([]bool, len(vertices))
	traceLine := func(from, next int) {
		line := []Point{vertices[from].position, vertices[next].position}
		visited[from] = true
		for len(vertices[next].neighbors) == 2 && !visited[next] {
			visited[next] = true
			from, next = next, vertices[next].neighbors[0]+vertices[next].neighbors[1]-from
			line = append(line, vertices[next].position)
		}
		lines = append(lines, line)
	}
	for j, end := range vertices {
		if len(end.neighbors) != 2 {
			for _, next := range end.neighbors {
				if !visited[next] {
					traceLine(j, next)
				}
			}
			visited[j] = true
		}
	}
	for j := range vertices { // only closed loops remain
		if !visited[j] {
			traceLine(j, vertices[j].neighbors[0])
		}
	}
	return lines
}

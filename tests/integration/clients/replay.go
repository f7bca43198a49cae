// Passes each request and its report through the generated types, and then calls the other operations.
package main

import (
	"context"
	"encoding/json"
	"example/client"
	"os"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read[T any](file string) (value T) {
	must(0, json.Unmarshal(must(os.ReadFile(file)), &value))
	return value
}

func show(report any, _ any, err error) {
	must(0, json.NewEncoder(os.Stdout).Encode(must(report, err)))
}

func main() {
	config := client.NewConfiguration()
	config.Servers[0].URL = os.Args[1]
	api, ctx := client.NewAPIClient(config).EvaluateAPI, context.Background()
	for _, request := range read[[]client.EvaluateRequest]("single.json") {
		show(api.Evaluate(ctx).EvaluateRequest(request).Execute())
	}
	for _, request := range read[[]client.MultilabelRequest]("sets.json") {
		show(api.EvaluateMultilabel(ctx).MultilabelRequest(request).Execute())
	}
	for _, request := range read[[]client.SpansRequest]("spans.json") {
		show(api.EvaluateSpans(ctx).SpansRequest(request).Execute())
	}
	records := read[[]map[string]any]("records.json")
	show(api.EvaluateTable(ctx).RequestBody(records).Labels([]string{"dog", "cat"}).Beta(0.5).Execute())
	show(api.EvaluateUpload(ctx).File(must(os.Open("table.csv"))).Execute())
	join := api.EvaluateJoin(ctx).IdColumn([]string{"doc", "word"})
	show(join.Truth(must(os.Open("truth.csv"))).Predictions(must(os.Open("predictions.parquet"))).Execute())

	ranker := client.NewAPIClient(config).CompareAPI
	for _, request := range read[[]client.CompareRequest]("ranked.json") {
		show(ranker.Compare(ctx).CompareRequest(request).Execute())
	}
	for _, request := range read[[]client.MultilabelCompareRequest]("ranked_sets.json") {
		show(ranker.CompareMultilabel(ctx).MultilabelCompareRequest(request).Execute())
	}
	wide := ranker.CompareUpload(ctx).Predictions([]*os.File{must(os.Open("wide.csv"))})
	show(wide.ModelColumns([]string{"old", "new"}).Metric("overall.accuracy").Execute())
	rivals := ranker.CompareJoin(ctx).Predictions([]*os.File{must(os.Open("old.csv")), must(os.Open("new.csv"))})
	show(rivals.Truth(must(os.Open("truth.csv"))).IdColumn([]string{"doc", "word"}).Execute())
}

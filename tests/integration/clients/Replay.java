import classmetrics.ApiClient;
import classmetrics.api.CompareApi;
import classmetrics.api.EvaluateApi;
import classmetrics.model.CompareRequest;
import classmetrics.model.EvaluateRequest;
import classmetrics.model.MultilabelCompareRequest;
import classmetrics.model.MultilabelRequest;
import classmetrics.model.SpansRequest;
import com.fasterxml.jackson.core.type.TypeReference;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Passes each request and its report through the generated types, and then calls the other operations. */
public class Replay {
    public static void main(String[] args) throws Exception {
        var client = new ApiClient();
        client.updateBaseUri(args[0]);
        var api = new EvaluateApi(client);
        var json = client.getObjectMapper();
        var reports = new ArrayList<Object>();
        for (var request : json.readValue(new File("single.json"), EvaluateRequest[].class)) {
            reports.add(api.evaluate(request));
        }
        for (var request : json.readValue(new File("sets.json"), MultilabelRequest[].class)) {
            reports.add(api.evaluateMultilabel(request));
        }
        for (var request : json.readValue(new File("spans.json"), SpansRequest[].class)) {
            reports.add(api.evaluateSpans(request));
        }
        var records = json.readValue(new File("records.json"), new TypeReference<List<Map<String, Object>>>() {});
        reports.add(api.evaluateTable(EvaluateApi.APIEvaluateTableRequest.newBuilder()
                .requestBody(records).labels(List.of("dog", "cat")).beta(0.5).build()));
        reports.add(api.evaluateUpload(EvaluateApi.APIEvaluateUploadRequest.newBuilder()
                ._file(new File("table.csv")).build()));
        reports.add(api.evaluateJoin(EvaluateApi.APIEvaluateJoinRequest.newBuilder()
                .truth(new File("truth.csv")).predictions(new File("predictions.parquet"))
                .idColumn(List.of("doc", "word")).build()));
        var ranker = new CompareApi(client);
        for (var request : json.readValue(new File("ranked.json"), CompareRequest[].class)) {
            reports.add(ranker.compare(request));
        }
        for (var request : json.readValue(new File("ranked_sets.json"), MultilabelCompareRequest[].class)) {
            reports.add(ranker.compareMultilabel(request));
        }
        reports.add(ranker.compareUpload(CompareApi.APICompareUploadRequest.newBuilder()
                .predictions(List.of(new File("wide.csv")))
                .modelColumns(List.of("old", "new")).metric("overall.accuracy").build()));
        reports.add(ranker.compareJoin(CompareApi.APICompareJoinRequest.newBuilder()
                .truth(new File("truth.csv")).predictions(List.of(new File("old.csv"), new File("new.csv")))
                .idColumn(List.of("doc", "word")).build()));
        for (var report : reports) {
            System.out.println(json.writeValueAsString(report));
        }
    }
}

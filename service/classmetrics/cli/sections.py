"""The flags in --help, by what the reader wants to do."""

import click

_SECTIONS = {
    "Everyday": "truth y_true_column y_pred_column labels confidence_level gates metric model_columns output",
    "What a row holds": "multilabel label_format label_separator spans scheme flatten ordinal matrix_truth",
    "Gate a release": "baseline y_baseline_column looks min_group_rows gate_on exit_zero",
    "Find where it fails": "mistakes include max_mistakes show_columns slice_by group_by",
    "Scores and thresholds": (
        "y_score_column y_score_prefix y_confidence_column pos_label score_labels score_type threshold "
        "target_precision target_recall target_fpr target_accuracy cost_fp cost_fn top_k "
        "y_baseline_score_column y_baseline_score_prefix"
    ),
    "Labels and missing values": (
        "missing_truth missing_prediction unknown_prediction answer_pattern na_values label_map label_match on_doubt"
    ),
    "Weights, clusters and formulas": (
        "count_column sample_weight_column sample_weight_squared_column cluster_column zero_division beta"
    ),
    "Time and drift": "window timestamp_column since until reference_until timezone timestamp_unit timestamp_format",
    "Read a file": "input_format header charset sheet records_path sql",
    "Truth in another file": (
        "id_column truth_id_column unmatched_truth repeated_truth truth_header truth_charset truth_sheet "
        "truth_records_path truth_sql"
    ),
    "Settings and where results go": "config format url api_key push_gateway push_otlp job series",
}


def write_sections(flags: list[click.Parameter], context: click.Context, formatter: click.HelpFormatter) -> None:
    records = {flag.name: record for flag in flags if (record := flag.get_help_record(context))}
    sections = {
        title: [records.pop(name) for name in names.split() if name in records] for title, names in _SECTIONS.items()
    }
    for title, listed in (sections | {"Other": list(records.values())}).items():
        if listed:
            with formatter.section(title):
                formatter.write_dl(listed)

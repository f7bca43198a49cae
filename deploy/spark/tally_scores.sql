-- Post the result with count_column=n. The report is that of the rounded scores.
SELECT y_true, rounded AS y_score, COUNT(*) AS n
FROM (SELECT y_true, ROUND(y_score, 4) AS rounded FROM predictions) AS scored
GROUP BY y_true, rounded

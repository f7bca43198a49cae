-- Post the result with count_column=n.
-- Null labels stay in: the service counts or refuses them as its options say.
SELECT y_true, y_pred, COUNT(*) AS n
FROM predictions
GROUP BY y_true, y_pred

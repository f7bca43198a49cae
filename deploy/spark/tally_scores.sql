-- Post the result with count_column=n. Close scores share a bin, and get the middle of its lowest and highest.
WITH binned AS (
  SELECT
    y_true, score,
    SIGN(score) + SIGN(score - 1) AS side, -- keeps 0, 1 and what lies beyond them apart
    CASE
      -- Steps of the log odds narrow toward 0 and 1, and one starts at 0.5.
      WHEN score > 0 AND score < 1 THEN FLOOR(1000 * LN(score / (1 - score)))
      WHEN score <> 0 AND ABS(score) < 1e300 THEN FLOOR(1000 * LN(ABS(score)))
      ELSE score -- 0, null, NaN and infinity
    END AS bin
  FROM (SELECT y_true, 1e0 * y_score AS score FROM predictions) AS widened
)
SELECT
  y_true,
  -- One score for all classes in a bin: a score for each would rank them by chance.
  (MIN(MIN(score)) OVER (PARTITION BY side, bin) + MAX(MAX(score)) OVER (PARTITION BY side, bin)) / 2 AS y_score,
  COUNT(*) AS n
FROM binned
GROUP BY y_true, side, bin

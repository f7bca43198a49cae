-- With a group, a baseline and weights; leave out what you do not have.
-- Post the result with count_column=n and group_by=region.
SELECT
  region, y_true, y_pred, y_baseline,
  COUNT(*) AS n,
  -- A mean would hide a null or negative weight. This gives null, which the service refuses.
  CASE WHEN COUNT(weight) = COUNT(*) AND MIN(weight) > 0 THEN AVG(1e0 * weight) END AS sample_weight,
  -- Intervals need the squares. 1e0 keeps integers from overflowing.
  AVG(1e0 * weight * weight) AS sample_weight_squared
FROM predictions
WHERE weight IS NULL OR weight <> 0 -- a row of weight 0 must not be counted
GROUP BY region, y_true, y_pred, y_baseline

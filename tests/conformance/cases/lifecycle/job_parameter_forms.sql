-- ordered
-- Job parameters as a YAML map, and with quotes around separators.
SET 'pipeline.global-job-parameters' = '{prefix: yaml, x: y}';
SELECT * FROM TABLE(Prefixed('x'));
SET 'pipeline.global-job-parameters' = '"prefix:''a:b,c''",x:y';
SELECT * FROM TABLE(Prefixed('x'));
SET 'pipeline.global-job-parameters' = 'prefix:''a:b'',x:y';
SELECT * FROM TABLE(Prefixed('x'));

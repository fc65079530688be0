name: NASS
marks: [year, period, data_item, value]
series: [state, ag_district, county, data_item]
ignore: program|week_ending|geo_level|.*(ansi|code)|region|watershed|commodity|domain_category|cv.*
long:
  parameter: [data_item]
  value: value
  parts: '(?P<series>.*?) [-–] (?P<name>.*?)(, MEASURED IN (?P<unit>.*))?'
  keep: {period: '(?i)year', domain: '(?i)total'}
names: {yield: yield, production: production, acres_harvested: acres}

name: FAOSTAT
marks: [area, item, element]
series: [area, item]
ignore: .*code.*|domain|flag.*|note|y\d+[fn]
long: {parameter: [element], value: value}
names: {yield: yield, production: production, area_harvested: area_harvested}

# The mind evolutionary algorithm's settings. A model's setting of the same name replaces one.
# See docs/evolution.md.
population: 200   # candidates drawn at the start
generations: 10   # each is similartaxis and then dissimilation
superior: 3       # subgroups
temporary: 2
subgroup: 12      # members of a subgroup, its centre included
rounds: 8         # the most rounds of similartaxis in a generation
spread: 0.2       # members lie within this distance of the centre on every gene
adapt: true       # each subgroup's spread follows its members' success
stop_early: false # end at the first generation in which no subgroups are swapped

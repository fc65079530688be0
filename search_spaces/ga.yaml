# The genetic algorithm's settings. A model's setting of the same name replaces one. See docs/evolution.md.
population: 40
generations: 50
elite: 1          # the best individuals, which pass on unchanged
coding: real
bits: 10          # to a gene, in binary coding

# What depends on the coding.
real:
  selection: tournament # or rank, or roulette (by 1 / error: weak where errors are alike)
  crossover: 0.4        # the chance that a pair is crossed, arithmetically
  mutation: 0.2         # the chance that a gene steps towards a bound, less far in each generation
binary:
  selection: rank
  crossover: 0.7        # the chance that a pair is crossed, at one point
  mutation: 0.01        # the chance that a bit flips

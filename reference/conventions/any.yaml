# Any sound result passes. Expected values, and the grades of differences, are the default's.
base: default

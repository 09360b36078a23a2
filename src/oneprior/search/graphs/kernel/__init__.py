"""The inner loops of a chain on decomposable graphs. Importing any of them loads Numba.

A graph is an array of sets, the neighbours of each variable. Numba's cache watches only `walk`:
touch that file after a change to another.
"""

"""How a long job runs within a memory bound, whatever it computes.

`job` starts one. Its `workspace` runs each step as tasks on an `engine`, and keeps their results in memory or in the
`scratch` folder, where the `journal` lets a killed job resume. A `chain` is a long array made of such results.
`scattering` is the external part of every sort, with which `sorting` and `gathering` put chains in another order.
Rows of unequal length take the same ways as `runs`.
"""

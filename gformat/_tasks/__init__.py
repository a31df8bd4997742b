"""How a long job runs within a memory bound, whatever it computes.

`job` starts one. Its `workspace` runs each step as tasks on an `engine`, and keeps their results in memory or in the
`scratch` folder, where the `journal` lets a killed job resume. A `chain` is a long array made of such results, and
`sorting` and `gathering` put chains of any size in another order.
"""

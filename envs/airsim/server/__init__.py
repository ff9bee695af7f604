"""The embedded simulator, served over AirSim's protocol.

`network` moves bytes, `dispatch` checks calls, `simulation` keeps time, and each other module
answers one family of methods.
"""

"""The mock exchange on its own, in real time, with faults and a control API."""

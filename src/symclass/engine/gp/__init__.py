"""The parts that genetic programming methods share, and the paper's three searches."""

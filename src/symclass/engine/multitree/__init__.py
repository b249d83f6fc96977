"""The background methods, whose individuals have several trees and a head.

The trees map a row to new features. The head is a classifier that is fitted to those features, and
its training error is the individual's loss.
"""

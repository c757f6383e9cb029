"""Simulated people and a virtual scanner: raw scans whose true correspondence is known."""

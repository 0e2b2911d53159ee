"""Runs the lessons, checks their results, and draws them."""

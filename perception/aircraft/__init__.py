"""Telling two kinds of aircraft apart, and keeping track of one."""

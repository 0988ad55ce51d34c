"""Matrices of features, in a file each or many in one."""

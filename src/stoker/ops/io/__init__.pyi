# Made by `make stubs`. Do not edit.

from stoker.ops.io import file as file

# Made by `make stubs`. Do not edit.

from stoker.fn.io import file as file

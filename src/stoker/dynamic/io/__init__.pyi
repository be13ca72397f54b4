# Made by `make stubs`. Do not edit.

from stoker.dynamic.io import file as file

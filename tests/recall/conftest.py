"""The fixtures that the tests of the index and of recall share."""

from support.recalling import back_end, kb, stocked  # noqa: F401

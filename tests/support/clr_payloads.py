"""Payloads of the CLR's events, for either trace writer."""
import struct

from support.etl_writer import wstr

JITTED = 8


def method(start, size, type_name, name, signature="void  ()", module_id=1, method_id=None,
           flags=JITTED, token=0):
    """For events 143 and 144."""
    return struct.pack("<3Q3I", method_id or start, module_id, start, size, token, flags) + \
        wstr(type_name) + wstr(name) + wstr(signature) + b"\0\0"


def module(path, module_id=1, native_path=""):
    """For the runtime's events 152 and 153, and the rundown's 153 and 154."""
    return struct.pack("<QQII", module_id, 0, 0, 0) + wstr(path) + wstr(native_path) + b"\0\0"


def runtime_information(major_version, command_line="", build=0):
    version = [major_version, 0, build, 0]
    return struct.pack("<10HIB", 0, 2, *version, *version, 0, 0) + wstr(command_line)


def allocation_tick(amount, type_name, object_size):
    """Version 4, with 8-byte pointers."""
    return struct.pack("<IIHQQ", amount, 0, 0, amount, 0) + wstr(type_name) + \
        struct.pack("<IQQ", 0, 0, object_size)


def bulk_type(type_id, name):
    return struct.pack("<IHQQIIB", 1, 0, type_id, 0, 0, 0, 0) + wstr(name) + struct.pack("<I", 0)


def sampled_object(type_id, count, size):
    return struct.pack("<QQIQH", 0, type_id, count, size, 0)

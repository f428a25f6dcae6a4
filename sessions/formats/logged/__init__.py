"""Model calls as a library logged them, rather than as they went over the wire. Shared by the readers of such logs."""

/*
 * A call to a network or FUSE file system waits for as long as its server is gone, and no signal
 * ends that. So a thread that can be spared asks first. For any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How long the calling thread waits for an answer. Until it says, it does not ask. */
void file_system_set_patience(uint64_t nanoseconds);

/*
 * Whether the device's file system answers. `fd` is of a file on it; or, with a path to one, is as
 * file_find()'s root. If not, errno is ETIMEDOUT. Patience counts from the oldest open question.
 */
bool file_system_answers(uint64_t device, int fd, const char *path);
/* Whether it has been asked, and may stop answering. */
bool file_system_has_server(uint64_t device);

#define FILE_SILENT "is on a file system that does not answer"

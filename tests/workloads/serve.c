/*
 * A debuginfod server on loopback that has one file: serve PATH FILE MILLISECONDS. It prints its
 * port, then each request, and takes that long over each quarter of the file.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static void answer(int client, char **arguments)
{
	char request[4096] = "", path[256] = "";
	struct stat file;

	if (read(client, request, sizeof(request) - 1) < 0 ||
	    sscanf(request, "GET %255s", path) != 1)
		return;
	printf("%s\n", path);
	fflush(stdout);
	if (strcmp(path, arguments[1]) != 0 || stat(arguments[2], &file) < 0) {
		dprintf(client, "HTTP/1.0 404 Not Found\r\n\r\n");
		return;
	}

	int fd = open(arguments[2], O_RDONLY);

	dprintf(client, "HTTP/1.0 200 OK\r\nContent-Length: %lld\r\n\r\n", (long long)file.st_size);
	while (sendfile(client, fd, NULL, (size_t)file.st_size / 4 + 1) > 0)
		usleep((useconds_t)strtoul(arguments[3], NULL, 10) * 1000);
	close(fd);
}

int main(int count, char **arguments)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	if (count != 4 || bind(server, (struct sockaddr *)&address, size) < 0 ||
	    listen(server, 4) < 0 || getsockname(server, (struct sockaddr *)&address, &size) < 0)
		return 1;
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	alarm(60);
	for (int client; (client = accept(server, NULL, NULL)) >= 0; close(client))
		answer(client, arguments);
	return 1;
}

/* Preloaded into a node: every address that it connects or sends to, and every name that it looks up, is written to
   the file named by CONTACTS. It sees native libraries too, which Python's audit hooks don't. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

static void note(const char *host, const char *port) {
    FILE *file = fopen(getenv("CONTACTS"), "ae");
    fprintf(file, "%s %s\n", host, port);
    fclose(file);
}

static void note_address(const struct sockaddr *address, socklen_t length) {
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (address && (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
        !getnameinfo(address, length, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV))
        note(host, port);
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

int connect(int socket, __CONST_SOCKADDR_ARG to, socklen_t length) {
    note_address(to.__sockaddr__, length);
    return REAL(connect)(socket, to, length);
}

ssize_t sendto(int socket, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length) {
    note_address(to.__sockaddr__, length);
    return REAL(sendto)(socket, data, size, flags, to, length);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    if (name) note(name, "lookup");
    return REAL(getaddrinfo)(name, service, hints, found);
}

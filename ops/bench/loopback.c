/* Preloaded into Orthanc and DCMTK, which have no setting for it: a socket meant for every interface gets loopback. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG given, socklen_t length) {
    const struct sockaddr *address = given.__sockaddr__;
    struct sockaddr_in four;
    if (address->sa_family == AF_INET && given.__sockaddr_in__->sin_addr.s_addr == htonl(INADDR_ANY)) {
        four = *given.__sockaddr_in__;
        four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = (const struct sockaddr *)&four;
    }
    return syscall(SYS_bind, socket, address, length);
}

// An MPI program. Each rank logs where it runs, and rank 0 prints the sum of x over the ranks.
// If x is over 1, every rank logs its process id and hangs.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int rank;
    char node[100];
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gethostname(node, sizeof node);
    double x = atof(arguments[1]), sum;

    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%d", getenv("RANK_LOGS"), node, getpid());
    FILE *log = fopen(path, "w");
    fprintf(log, "%s %s %s\n", arguments[1], node, getenv("OMP_NUM_THREADS"));
    fclose(log);
    while (x > 1) pause();

    MPI_Reduce(&x, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%.17g\n", sum);
    MPI_Finalize();
}

// Each case waits in one way, and prints what it saw and when. A step is 200 ms.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STEP = 200 };
static double began;
static int idle[2]; // a pipe with nothing in it

static double ms(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}
static void say(const char *event, long result) {
  dprintf(1, "%.3f %s %ld %s\n", ms(CLOCK_MONOTONIC) - began, event, result, result == -1 ? strerrorname_np(errno) : "");
}
static struct timespec *steps(int n) {
  static __thread struct timespec t;
  t = (struct timespec){n * STEP / 1000, n * STEP % 1000 * 1000000L};
  return &t;
}
static struct timespec *after(clockid_t clock, int n) {
  static __thread struct timespec t;
  clock_gettime(clock, &t);
  t.tv_nsec += n * STEP * 1000000L;
  t.tv_sec += t.tv_nsec / 1000000000;
  t.tv_nsec %= 1000000000;
  return &t;
}
static long in_steps(double milliseconds) { return (long)(milliseconds / STEP + 0.5); }
static long spec_steps(struct timespec t) { return in_steps(t.tv_sec * 1e3 + t.tv_nsec / 1e6); }
static long val_steps(struct timeval t) { return in_steps(t.tv_sec * 1e3 + t.tv_usec / 1e3); }
static void on_signal(int signal, siginfo_t *info, void *context) {
  int saved = errno;
  say("signal", signal);
  if (info->si_code == SI_TIMER) say("value", info->si_value.sival_int);
  errno = saved;
}
static void handle(int signal) {
  sigaction(signal, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}
static void later(int n, int signal) { // a child sends it or, for 0, writes to the pipe
  int parent = getpid();
  if (fork() != 0) return;
  nanosleep(steps(n), NULL);
  _exit(signal ? kill(parent, signal) : write(idle[1], "x", 1) != 1);
}
static sigset_t *only(int signal) {
  static sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return &set;
}

static void clocks(void) {
  double before[CLOCK_TAI + 1];
  clockid_t ids[] = {CLOCK_REALTIME, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME, CLOCK_TAI, CLOCK_PROCESS_CPUTIME_ID};
  for (int i = 0; i < 7; i++) before[ids[i]] = ms(ids[i]);
  clock_t ticks = times(NULL);
  nanosleep(steps(1), NULL);
  for (int i = 0; i < 7; i++) say("clock", in_steps(ms(ids[i]) - before[ids[i]]));
  say("times", in_steps((times(NULL) - ticks) * 10));
  nanosleep(steps(9), NULL);
  struct timeval day;
  struct timespec raw;
  gettimeofday(&day, NULL);
  say("gettimeofday", in_steps(day.tv_sec * 1e3 + day.tv_usec / 1e3 - ms(CLOCK_REALTIME)));
  syscall(SYS_gettimeofday, &day, NULL);
  say("raw gettimeofday", in_steps(day.tv_sec * 1e3 + day.tv_usec / 1e3 - ms(CLOCK_REALTIME)));
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &raw);
  say("raw clock_gettime", in_steps(raw.tv_sec * 1e3 + raw.tv_nsec / 1e6 - ms(CLOCK_MONOTONIC)));
  say("time", labs(time(NULL) - day.tv_sec) <= 1 && labs(syscall(SYS_time, NULL) - day.tv_sec) <= 1);
}

static void sleeps(void) {
  say("nanosleep", syscall(SYS_nanosleep, steps(1), NULL));
  say("relative", clock_nanosleep(CLOCK_MONOTONIC, 0, steps(1), NULL));
  say("monotonic", clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, after(CLOCK_MONOTONIC, 1), NULL));
  say("realtime", clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, after(CLOCK_REALTIME, 1), NULL));
  say("past", clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, steps(1), NULL));
  say("zero", nanosleep(steps(0), NULL));
  say("short", usleep(1));
  while (ms(CLOCK_MONOTONIC) < began + 5 * STEP) usleep(90);
  say("many short", 0);
  say("invalid", nanosleep(&(struct timespec){0, -1}, NULL));
}

static void polls(void) {
  struct pollfd fd = {idle[0], POLLIN, POLLIN};
  say("poll", poll(&fd, 1, STEP) + fd.revents);
  say("ppoll", ppoll(&fd, 1, steps(1), NULL));
  fd_set set;
  FD_ZERO(&set);
  FD_SET(idle[0], &set);
  struct timeval timeout = {0, STEP * 1000};
  say("select", syscall(SYS_select, idle[0] + 1, &set, NULL, NULL, &timeout));
  say("its set", FD_ISSET(idle[0], &set) + val_steps(timeout));
  FD_SET(idle[0], &set);
  say("pselect", pselect(idle[0] + 1, &set, NULL, NULL, steps(1), NULL));
  say("its set", FD_ISSET(idle[0], &set));
  int epoll = epoll_create1(0);
  struct epoll_event event = {EPOLLIN};
  epoll_ctl(epoll, EPOLL_CTL_ADD, idle[0], &event);
  say("epoll_wait", epoll_wait(epoll, &event, 1, STEP));
  say("epoll_pwait", epoll_pwait(epoll, &event, 1, STEP, only(SIGUSR1)));
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  say("its mask", sigismember(&mask, SIGUSR1));
  say("epoll_pwait2", syscall(SYS_epoll_pwait2, epoll, &event, 1, steps(1), NULL, 8));
  later(1, 0);
  FD_SET(idle[0], &set);
  timeout = (struct timeval){0, 3 * STEP * 1000};
  say("ready", select(idle[0] + 1, &set, NULL, NULL, &timeout));
  say("left", val_steps(timeout));
}

static void locks(void) {
  int word = 0;
  say("futex", syscall(SYS_futex, &word, FUTEX_WAIT, 0, steps(1)));
  say("changed", syscall(SYS_futex, &word, FUTEX_WAIT, 1, steps(1)));
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  say("condition", pthread_cond_timedwait(&condition, &mutex, after(CLOCK_REALTIME, 1)));
  say("monotonic", pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, 1)));
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  say("sem_timedwait", sem_timedwait(&semaphore, after(CLOCK_REALTIME, 1)));
  int set = semget(IPC_PRIVATE, 1, 0600);
  say("semtimedop", semtimedop(set, &(struct sembuf){0, -1, 0}, 1, steps(1)));
  semctl(set, 0, IPC_RMID);
  char name[40], message[8];
  sprintf(name, "/flowbench-%d", getpid());
  mqd_t queue = mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
  mq_unlink(name);
  say("mq_timedreceive", mq_timedreceive(queue, message, 8, NULL, after(CLOCK_REALTIME, 1)));
}

static void signals(void) {
  handle(SIGUSR1);
  later(1, SIGUSR1);
  struct timespec left;
  say("interrupted", nanosleep(steps(3), &left));
  say("left", spec_steps(left));
  later(1, SIGWINCH); // which is ignored, as is the child's SIGCHLD
  say("restarted", poll(NULL, 0, 2 * STEP));
  later(1, SIGWINCH);
  later(2, 0);
  int epoll = epoll_create1(0);
  struct epoll_event event = {EPOLLIN};
  epoll_ctl(epoll, EPOLL_CTL_ADD, idle[0], &event);
  say("with no timeout", epoll_wait(epoll, &event, 1, -1));
  sigprocmask(SIG_BLOCK, only(SIGUSR2), NULL);
  say("sigtimedwait", sigtimedwait(only(SIGUSR2), NULL, steps(1)));
  later(1, SIGUSR2);
  say("sigtimedwait", sigtimedwait(only(SIGUSR2), NULL, steps(3)));
}

static void stops(void) {
  int child = fork(), status;
  if (child == 0) {
    say("child", nanosleep(steps(2), NULL));
    _exit(7);
  }
  nanosleep(steps(1), NULL);
  kill(child, SIGSTOP);
  waitpid(child, &status, WUNTRACED);
  say("stopped", WSTOPSIG(status));
  nanosleep(steps(2), NULL);
  kill(child, SIGCONT);
  waitpid(child, &status, 0);
  say("exit", WEXITSTATUS(status));
}

static void alarms(void) {
  handle(SIGALRM);
  alarm(5);
  say("was", alarm(1));
  say("pause", pause());
  struct itimerval timer = {{0, STEP * 1000}, {0, 2 * STEP * 1000}};
  setitimer(ITIMER_REAL, &timer, NULL);
  pause();
  pause();
  setitimer(ITIMER_REAL, &(struct itimerval){0}, &timer);
  say("had", val_steps(timer.it_value) + 10 * val_steps(timer.it_interval));
  say("then none", nanosleep(steps(2), NULL));
}

static void on_thread(union sigval value) { say("thread", value.sival_int); }

static void timers(void) {
  handle(SIGRTMIN);
  timer_t timer;
  timer_create(CLOCK_REALTIME, &(struct sigevent){.sigev_signo = SIGRTMIN, .sigev_value.sival_int = 5}, &timer);
  timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = *after(CLOCK_REALTIME, 2)}, NULL);
  nanosleep(steps(1), NULL);
  struct itimerspec left;
  timer_gettime(timer, &left);
  say("left", spec_steps(left.it_value));
  pause();
  sigprocmask(SIG_BLOCK, only(SIGRTMIN), NULL);
  struct timespec first = *steps(1);
  timer_settime(timer, 0, &(struct itimerspec){*steps(2), first}, NULL);
  nanosleep(steps(4), NULL);
  sigprocmask(SIG_UNBLOCK, only(SIGRTMIN), NULL);
  say("overruns", timer_getoverrun(timer));
  timer_delete(timer);
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_thread, .sigev_value.sival_int = 6}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value = *steps(1)}, NULL);
  say("end", nanosleep(steps(2), NULL));
}

static void timerfds(void) {
  int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  uint64_t ticks;
  struct itimerspec timer = {.it_value = *steps(1)};
  timer.it_interval = *steps(2);
  timerfd_settime(dup(fd), 0, &timer, NULL);
  say("tick", read(fd, &ticks, 8) * ticks);
  nanosleep(steps(5), NULL);
  say("ticks", read(fd, &ticks, 8) * ticks);
  timerfd_gettime(fd, &timer);
  say("left", spec_steps(timer.it_value));
  nanosleep(steps(2), NULL);
  timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = *after(CLOCK_MONOTONIC, 1)}, NULL);
  say("set again", poll(&(struct pollfd){fd, POLLIN}, 1, -1));
}

static void sockets(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  struct timeval timeout = {0, STEP * 1000};
  setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  bind(server, (void *)&address, size);
  listen(server, 1);
  getsockname(server, (void *)&address, &size);
  say("accept", accept(server, NULL, NULL));
  say("connect", connect(client, (void *)&address, size));
  int accepted = accept(server, NULL, NULL);
  char buffer[4096];
  say("inherited", read(accepted, buffer, 1));
  say("again", recv(accepted, buffer, 1, 0));
  size = sizeof timeout;
  getsockopt(accepted, SOL_SOCKET, SO_RCVTIMEO, &timeout, &size);
  say("timeout", val_steps(timeout));
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  while (write(pair[0], buffer, sizeof buffer) > 0) continue;
  say("full", -1);
}

// These are for tests of their own.

static void inheritance(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  pthread_mutex_t mutex;
  pthread_mutex_init(&mutex, &attributes);
  pthread_mutex_lock(&mutex);
  pthread_mutex_timedlock(&mutex, after(CLOCK_REALTIME, 1));
}

// relay passes a byte round a ring of processes, beside a short timeout. Time passes only if the clock jumps while one is awake.
static void relay(void) {
  enum { RING = 4, LAPS = 150 };
  int pipes[RING][2];
  for (int i = 0; i < RING; i++) pipe(pipes[i]);
  int own = 0;
  for (int i = 1; i < RING && own == 0; i++) own = fork() == 0 ? i : 0;
  cpu_set_t cores; // on cores of their own, where the tracer can look while they run
  sched_getaffinity(0, sizeof cores, &cores);
  int count = CPU_COUNT(&cores);
  for (int core = 0, seen = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &cores) && seen++ != own % count) CPU_CLR(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  if (own == 0) setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, STEP * 1000}}, NULL), handle(SIGALRM);
  char byte = 0;
  for (int lap = 0; lap < LAPS; lap++) {
    if (own != 0 || lap != 0) read(pipes[own][0], &byte, 1);
    write(pipes[(own + 1) % RING][1], &byte, 1);
  }
  if (own != 0) _exit(0);
  say("laps", read(pipes[0][0], &byte, 1));
  pause();
}

int main(int argc, char **argv) {
#define CASE(name) if (strcmp(argv[1], #name) == 0) return name(), 0;
  pipe(idle);
  began = ms(CLOCK_MONOTONIC);
  CASE(clocks) CASE(sleeps) CASE(polls) CASE(locks) CASE(signals) CASE(stops) CASE(alarms) CASE(timers) CASE(timerfds) CASE(sockets)
  CASE(inheritance) CASE(relay)
  return 2;
}

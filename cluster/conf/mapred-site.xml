<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property>
    <name>mapreduce.application.classpath</name>
    <value>$HADOOP_HOME/share/hadoop/common/*</value>
  </property>
  <property><name>mapreduce.jobhistory.address</name><value>localhost:@PORT@</value></property>
  <property><name>mapreduce.jobhistory.admin.address</name><value>localhost:0</value></property>
  <property>
    <name>mapreduce.jobhistory.webapp.address</name>
    <value>localhost:@PORT@</value>
  </property>
  <property><name>mapreduce.shuffle.port</name><value>@PORT@</value></property>
  <property><name>mapreduce.client.submit.file.replication</name><value>2</value></property>

  <!-- Small JVMs that start quickly. The admin options survive a job's own. -->
  <property><name>mapreduce.jvm.add-opens-as-default</name><value>true</value></property>
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>1024</value></property>
  <property><name>yarn.app.mapreduce.am.command-opts</name><value>-Xmx384m</value></property>
  <property>
    <name>yarn.app.mapreduce.am.admin-command-opts</name>
    <value>-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -javaagent:@RUN@/launcher.jar</value>
  </property>
  <property>
    <name>mapreduce.admin.map.child.java.opts</name>
    <value>-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true</value>
  </property>
  <property>
    <name>mapreduce.admin.reduce.child.java.opts</name>
    <value>-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true</value>
  </property>
  <property><name>mapreduce.map.memory.mb</name><value>1024</value></property>
  <property><name>mapreduce.reduce.memory.mb</name><value>1024</value></property>
  <property><name>mapreduce.map.java.opts</name><value>-Xmx384m</value></property>
  <property><name>mapreduce.reduce.java.opts</name><value>-Xmx384m</value></property>
  <property><name>mapreduce.task.io.sort.mb</name><value>32</value></property>

  <!-- Short waits, for short jobs. -->
  <property>
    <name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name>
    <value>100</value>
  </property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>100</value></property>
  <property><name>mapreduce.task.progress-report.interval</name><value>500</value></property>

  <!-- On one node a second attempt only slows the first. -->
  <property><name>mapreduce.map.speculative</name><value>false</value></property>
  <property><name>mapreduce.reduce.speculative</name><value>false</value></property>
</configuration>

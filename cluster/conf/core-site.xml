<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://localhost:@PORT@</value></property>
  <property><name>hadoop.tmp.dir</name><value>@RUN@/tmp</value></property>

  <!-- A client should give up on a stopped daemon in seconds. -->
  <property><name>ipc.client.connect.max.retries</name><value>2</value></property>
  <property><name>ipc.client.connect.retry.interval</name><value>200</value></property>
</configuration>

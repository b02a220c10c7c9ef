<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://alpha</value></property>
  <property><name>hadoop.security.authentication</name><value>kerberos</value></property>
  <property>
    <name>hadoop.security.key.provider.path</name>
    <value>kms://http@localhost:@KMS_PORT@/kms</value>
  </property>

  <!-- These principals are not users of the machine. -->
  <property>
    <name>hadoop.user.group.static.mapping.overrides</name>
    <value>hadoop=hadoop;analyst=analyst</value>
  </property>
</configuration>
